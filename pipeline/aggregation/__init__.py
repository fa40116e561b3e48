"""The aggregation layer: plans the steps in sql/ for a set of experiments, runs them, and returns `Aggregates`."""

from pipeline.aggregation.aggregator import Aggregator

__all__ = ["Aggregator"]
