"""Runs the aggregation's steps on Spark. The modules of this package need the `spark` extra."""

from pipeline.model.errors import DataError
from pipeline.sources.session import without_values


class SparkError(DataError):
    """Spark, or the translation to its SQL, failed. The caller adds the name of the source."""

    def __init__(self, message: str, *, public: str | None = None) -> None:
        super().__init__(message, public=public or without_values(message))
