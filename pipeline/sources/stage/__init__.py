"""The stage caches each source's columns in use, typed, with integer keys in place of ids, and sorted by key."""
