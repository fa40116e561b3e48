"""DuckDB's SQL as Spark's. sqlglot does the translating; this package holds all that it would get wrong.

`statements` is for the files of sql/, and needs no types. `expressions` is for what comes from a source or from its
user, where the meaning depends on types: `known` says what may be translated at all, and `meanings` and `casts` how.
"""
