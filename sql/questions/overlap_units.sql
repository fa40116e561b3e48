-- One row per pair of experiments, and variant and phase of each: the units that are in both.
{% import "questions/macros.sql" as shared %}
{% import "tuning/shards.sql" as shards %}
select
    own.experiment, own.arm, own.phase,
    other.experiment as other_experiment, other.arm as other_arm, other.phase as other_phase,
    count(*) as units
from step.assignments as own
inner join step.assignments as other on own.unit_id = other.unit_id and own.experiment <> other.experiment
where {{ shared.is_asked(plan, questions) }}{{ shards.in_shard(shard, "own.unit_id") }}
{{- shards.in_shard(shard, "other.unit_id") }}
group by own.experiment, own.arm, own.phase, other.experiment, other.arm, other.phase
