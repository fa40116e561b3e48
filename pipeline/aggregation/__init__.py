"""From sources to aggregates: plans what the files in sql/ must do for a set of experiments, and runs them."""

from pipeline.aggregation.warehouse import Warehouse

__all__ = ["Warehouse"]
