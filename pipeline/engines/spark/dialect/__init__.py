"""Translates DuckDB's SQL to Spark's. sqlglot does most of it, and this package corrects what it would get wrong.

`statements` translates the files of sql/, and needs no types. `expressions` translates the SQL of sources and users,
whose meaning depends on types: `allowlist` says what may be translated, and `functions`, `times` and `casts` how.
"""
