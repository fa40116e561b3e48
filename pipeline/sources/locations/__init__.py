"""Finds and fetches a source's rows: from files, object stores, lake tables, databases and data frames."""
