-- One row per experiment, variant, segment value and phase (and day of entry, in segment 0), over the units with rows.
-- It has the moments of a unit's rows below the group's quantile (`below`, where ties count half) and of all its rows
-- (`size`). They give the quantile a variance that allows for a unit's rows being correlated.
{% set group = "experiment, arm, segment, segment_value, phase" %}
{% set keys = group ~ ", segment_day, closed_windows" %}
{% set segments = ["overall"] + plan.segments | map(attribute="name") | list %}
with estimates as (
    select
        cell
{% for name in segments %}
        , min(estimate) filter (where segment = {{ loop.index0 }}) as estimate_{{ name }}
{% endfor %}
    from step.cell_segments
    inner join step.percentiles_{{ quantile.name }} using ({{ group }})
    group by cell
),

by_unit as (
    select
        cell,
        count(*) as size
{% for name in segments %}
        , sum(1 + sign(estimate_{{ name }} - amount)) / 2e0 as below_{{ name }}
{% endfor %}
    from step.quantile_rows_{{ quantile.name }}
    inner join estimates using (cell)
    group by cell, unit_id
),

by_unit_and_segment as (
    select
        {{ keys }},
        size,
        case segment
{% for name in segments %}
            when {{ loop.index0 }} then below_{{ name }}
{% endfor %}
        end as below
    from by_unit
    inner join step.cell_segments using (cell)
)

select
    {{ keys }},
    count(*) as n,
    avg(below) as mean_below,
    avg(size) as mean_size,
    var_pop(below) * count(*) as scatter_below,
    covar_pop(below, size) * count(*) as scatter_both,
    var_pop(size) * count(*) as scatter_size
from by_unit_and_segment
group by {{ keys }}
