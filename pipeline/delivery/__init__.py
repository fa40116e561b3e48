"""Sends each night to its readers once: who is owed which message, the ledger of what was sent, and the channels."""
