"""The words that readers see, written once for pages, mail and the terminal. All of it is plain text."""
