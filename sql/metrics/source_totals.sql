-- One row per experiment and unit with events in one source: what each metric adds up of them.
{% import "macros.sql" as macros %}
select
    unit_id, cell
{{ macros.columns(source.totals) -}}
from step.metric_events_{{ source.name }}
group by unit_id, cell
