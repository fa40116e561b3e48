"""The aggregation's steps, run on Spark. Its modules need the `spark` extra."""

from pipeline.model.errors import DataError
from pipeline.sources.session import without_values


class Refused(DataError):
    """What Spark, or the translation for it, could not do. It does not yet say of which source."""

    def __init__(self, message: str, *, public: str | None = None) -> None:
        super().__init__(message, public=public or without_values(message))
