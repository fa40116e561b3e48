-- One row per experiment, variant, phase and period since entry: the moments of the primary, over the units that have
-- completed the period and have events in it.
{% import "questions/macros.sql" as shared %}
{% set last_days = [] %}
{% for question in questions %}
{% set _ = last_days.append(literal(question.last_complete) if question else "null") %}
{% endfor %}
select
    experiment, arm, phase, period_days, period,
{{ shared.moments() }}
from step.primary_values
where
    period_days > 0 and (period + 1) * period_days <= date_diff('day', entry_day, {{ last_days | per_experiment }})
group by experiment, arm, phase, period_days, period
