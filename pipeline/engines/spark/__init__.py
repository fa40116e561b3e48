"""The aggregation's steps, run on Spark. Its modules need the `spark` extra."""

from pipeline.model.errors import DataError


class Refused(DataError):
    """What Spark, or the translation for it, could not do. It does not yet say of which source."""
