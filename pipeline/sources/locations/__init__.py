"""Where rows are: files, object stores, lake tables, databases and data frames."""
