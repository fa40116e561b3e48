"""Getting a night to its readers once: the ledger of what was sent, and a module for each channel."""
