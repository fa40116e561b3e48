"""Turns results into pages, digests and terminal output. This package chooses what is said; templates/ formats it."""
