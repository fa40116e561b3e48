"""The table of volumes, for the primary and the guardrails."""

from pipeline.aggregation.plan import Plan
from pipeline.aggregation.shards import Shard
from pipeline.engines import Engine
from pipeline.model.volumes import Volumes


def count_volumes(plan: Plan, engine: Engine, shards: tuple[Shard, ...]) -> dict[str, Volumes]:
    """By experiment. The steps through `moments` have been made."""
    return {}
