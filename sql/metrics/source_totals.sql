-- One row per experiment and unit with events in one source, with each metric's total over those events.
{# DuckDB counts in 128 bits, which are slow to join, so the totals are cast here and not afterwards. #}
select
    unit_id, cell
{% for name, sql in source.totals.items() %}
    , cast({{ sql }} as double) as {{ name }}
{% endfor %}
from step.metric_events_{{ source.name }}
group by unit_id, cell
