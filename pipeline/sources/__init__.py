"""Turns each [sources.NAME] table of the config into a typed DuckDB view. The class `Sources` is the entry point."""
