-- One row per experiment, unit and period since entry in which the unit has events, with the primaries' totals.
-- Periods are numbered from 0. `period_days` = 0 stands for the metric's own window.
{% import "macros.sql" as macros %}
{% set day = "(24 * 3600 * 1e6)" %}
with lengths (period_days) as (
    values
{% for days in lengths %}
    ({{ days }}){{ "," if not loop.last }}
{% endfor %}
),

periods as (
    select
        *,
    {% if source.route.reader.table.time %}
        case
            when period_days = 0 then 0
            else cast(floor((epoch_us(happened_at) - epoch_us(counts_from)) / {{ day }} / period_days) as integer)
        end as period
    {% else %}
        0 as period
    {% endif %}
    from step.metric_events_{{ source.name }}
    cross join lengths
)

select
    unit_id, cell, period_days, period
{{ macros.columns(source.totals) -}}
from periods
where period_days <> 1 or period < 14
group by unit_id, cell, period_days, period
