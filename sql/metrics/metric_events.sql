-- One row per event and experiment in which it falls within one of its unit's windows, with a flag for each of those.
select
    {{ "windows.unit_id" if source.route.link else "events.join_id as unit_id" }},
    windows.cell, windows.counts_from, events.*
{% for name, window in source.windows.items() %}
    {% set opens = ["happened_at >= " ~ source.edges[window.since]] if window.since != source.since else [] %}
    {% set closes = ["happened_at < " ~ source.edges[window.until]] if (window.until,) != source.untils else [] %}
    , {{ (opens + closes) | join(" and ") }} as {{ name }}
{% endfor %}
{# The side that is named last is held in memory. #}
{% if plan.numbered and source.name in plan.numbered.sparse %}
from step.unit_windows_{{ source.name }} as windows
inner join step.{{ plan.events_of(source) }} as events
{% else %}
from step.{{ plan.events_of(source) }} as events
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
