"""From one experiment's aggregates to its result: rows, health checks and the verdict."""

from pipeline.analysis.experiment import analyse, failed

__all__ = ["analyse", "failed"]
