-- One row per experiment and event that falls within any of its unit's metric windows, with a flag for each window.
{% import "macros.sql" as macros %}
select
    {{ "windows.unit_id" if source.route.link else "events.join_id as unit_id" }},
    windows.cell, windows.counts_from, events.*
{% for name, window in source.windows.items() %}
    {% set opens = ["happened_at >= " ~ source.edges[window.since]] if window.since != source.since else [] %}
    {% set until = "past_until" if window.is_past and plan.has_earlier_exposures else source.edges[window.until] %}
    {% set closes = ["happened_at < " ~ until] if source.outlasts(window) else [] %}
    , {{ (opens + closes) | join(" and ") }} as {{ name }}
{% endfor %}
{# The join's hash table is built from the table that is named last, so the smaller one goes there. #}
{% if source.name in plan.profile.sparse_scans %}
from step.unit_windows_{{ source.name }} as windows
inner join step.source_events_{{ source.name }} as events
{% else %}
from step.source_events_{{ source.name }} as events
inner join step.unit_windows_{{ source.name }} as windows
{% endif %}
    on events.join_id = windows.join_id
{% if source.route.reader.table.time %}
        and happened_at >= {{ source.edges[source.since] }}
    {% if source.untils | length > 1 %}
        and happened_at < greatest({{ source.edges[source.untils[0]] }}, {{ source.edges[source.untils[1]] }})
    {% else %}
        and happened_at < {{ source.edges[source.untils[0]] }}
    {% endif %}
{% endif %}
{{ macros.in_range(plan, "events.join_id", "where") if not source.route.link }}
