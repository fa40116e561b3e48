"""From sources to aggregates: plans what the files in sql/ must do for a set of experiments, and runs them."""

from pipeline.aggregation.aggregator import Aggregator

__all__ = ["Aggregator"]
