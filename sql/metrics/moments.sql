-- One row per experiment, variant, segment value, phase and number of closed windows (and day of entry, in segment 0),
-- with the moments that the statistics read. Each var_ and cov_ is a sum of products about the means, not yet divided.
{% import "metrics/unit_value.sql" as unit_value %}
{% set metrics = plan.metrics %}
{% set keys = "experiment, arm, segment, segment_value, phase, segment_day, closed_windows" %}
with active as (
    select cell, sum(n) as n from step.cell_moments
    group by cell
),

-- Units without events are not in cell_moments, so each cell gets a further row for them.
with_idle_units as (
    select * from step.cell_moments
    union all
    select
        cell,
        cells.units - coalesce(active.n, 0) as n
{% for value in metrics.values %}
        , {{ unit_value.without_events(value) }} as mean_{{ value.name }}
{% endfor %}
{% for column in metrics.covariances %}
        , 0 as {{ column }}
{% endfor %}
{% for value in metrics.amounts %}
        , {{ unit_value.without_events(value) }} as lowest_{{ value.name }}
{% endfor %}
{% for column, (_, shown) in metrics.largest.items() %}
        , {{ unit_value.without_events(shown) }} as {{ column }}
{% endfor %}
    from step.cells as cells
    left join active using (cell)
    where cells.units > coalesce(active.n, 0)
),

pools as (
    select *, dense_rank() over (order by {{ keys }}) as pool from step.cell_segments
),

-- Cells are pooled as distances from one of their means, so that a large mean does not swamp a small variance.
anchors as (
    select
        pool
{% for value in metrics.values %}
        , min(mean_{{ value.name }}) as anchor_{{ value.name }}
{% endfor %}
    from with_idle_units
    inner join pools using (cell)
    group by pool
),

centred as (
    select
        *
{% for value in metrics.values %}
        , mean_{{ value.name }} - anchor_{{ value.name }} as away_{{ value.name }}
{% endfor %}
    from with_idle_units
    inner join pools using (cell)
    inner join anchors using (pool)
)

select
    {{ keys }},
    sum(n) as n
{% for value in metrics.values %}
    , min(anchor_{{ value.name }}) + sum(n * away_{{ value.name }}) / sum(n) as mean_{{ value.name }}
{% endfor %}
{% for column, (left, right) in metrics.covariances.items() %}
{% set x, y = "away_" ~ left.name, "away_" ~ right.name %}
    , sum(n * ({{ column }} + {{ x }} * {{ y }}))
        - sum(n * {{ x }}) * sum(n * {{ y }}) / sum(n) as {{ column }}
{% endfor %}
{% for value in metrics.amounts %}
    , min(lowest_{{ value.name }}) as lowest_{{ value.name }}
{% endfor %}
{% for column, (value, _) in metrics.largest.items() %}
    , arg_max({{ column }}, abs({{ metrics.largest_of(value) }})) as {{ column }}
{% endfor %}
from centred
group by {{ keys }}
