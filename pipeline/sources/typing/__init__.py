"""Turns untyped rows into typed columns, and users' SQL into expressions over those columns."""
