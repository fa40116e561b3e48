"""[sources.NAME]: where rows come from."""

from pipeline.config.values import Section


class Source(Section):
    path: str | None = None
    """A file, folder or glob, relative to the config."""
    database: str | None = None
    """A DuckDB or SQLite file, or a postgresql:// address. It is only ever read."""
    table: str | None = None
    """A table of the database."""
    sql: str | None = None
    """A query, of the database if there is one, else of other sources."""
    unit: str | None = None
    """The column that holds the unit's id."""
    time: str | None = None
    """The column that says when the row happened."""
    timezone: str | None = None
    """The zone of times that name none. Default: the project's."""
    time_format: str | None = None
    """How times are written, where the text is ambiguous, such as "%m/%d/%Y"."""
    key: str | None = None
    """Rows that repeat this column's value count once."""
    units: str | None = None
    """The column that says how many units a row stands for."""
