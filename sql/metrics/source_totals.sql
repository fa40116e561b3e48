-- One row per experiment and unit with events in one source, with each metric's total over those events.
{% import "macros.sql" as macros %}
select
    unit_id, cell
{{ macros.columns(source.totals) -}}
from step.metric_events_{{ source.name }}
group by unit_id, cell
