"""The dated folders: how a night is written, found again, and weighed against the nights before it."""
