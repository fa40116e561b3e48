-- One row per pair of experiments, and variant and phase of each: the first one's primary, over the units with events.
{% import "questions/macros.sql" as shared %}
select
    own.experiment, own.arm, own.phase,
    other.experiment as other_experiment, other.arm as other_arm, other.phase as other_phase,
{{ shared.moments() }}
from step.primary_values as own
inner join step.assignments as other on own.unit_id = other.unit_id and own.experiment <> other.experiment
where period_days = 0 and {{ shared.is_asked(plan, questions) }}
group by own.experiment, own.arm, own.phase, other.experiment, other.arm, other.phase
