"""Number formats and verdict words, shared by pages, mail and the terminal. All of it is plain text."""
