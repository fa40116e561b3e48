-- One row per experiment, variant, phase and period since entry, over the units with events that have completed it.
{% import "questions/macros.sql" as shared %}
select
    experiment, arm, phase, period_days, period,
{{ shared.moments() }}
from step.primary_values
where
    period_days > 0 and (period + 1) * period_days <= date_diff('day', entry_day, case experiment
{% for question in questions %}
        when {{ question.query.number }} then {{ question.last_complete | literal }}
{% endfor %}
    end)
group by experiment, arm, phase, period_days, period
