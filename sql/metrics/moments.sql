-- One row per experiment, variant, slice, phase and ripeness (and day of entry, for all units together):
-- its units, each value's mean, the sums of products about the means, and each sum's lowest value.
{% set values = plan.measures.values %}
{% set pairs = plan.measures.pairs %}
{% set keys = "experiment, arm, cut, slice, phase, cut_day, ripeness" %}
-- A unit without events was never joined or added up. It is put back here, as zeros.
with with_idle_units as (
    select * from step.cell_moments
    union all
    select
        cell,
        cells.units - coalesce(active.n, 0) as n
        {{ ", 0" * (values + pairs + plan.measures.sums) | length }}
    from step.cells as cells
    left join step.cell_moments as active using (cell)
    where cells.units > coalesce(active.n, 0)
),

-- Cells are pooled as distances from one of their means, so that a large mean does not swamp a small variance.
anchored as (
    select
        *
{% for _ in values %}
        , min(mean_{{ loop.index0 }}) over (partition by {{ keys }}) as anchor_{{ loop.index0 }}
{% endfor %}
    from with_idle_units
    inner join step.slices using (cell)
)

select
    {{ keys }},
    sum(n) as n
{% for _ in values %}
{% set at = loop.index0 %}
    , min(anchor_{{ at }}) + sum(n * (mean_{{ at }} - anchor_{{ at }})) / sum(n) as mean_{{ at }}
{% endfor %}
{% for left, right in pairs %}
{% set x, y = "(mean_%d - anchor_%d)" % (left, left), "(mean_%d - anchor_%d)" % (right, right) %}
    , sum(n * (spread_{{ loop.index0 }} + {{ x }} * {{ y }})) - sum(n * {{ x }}) * sum(n * {{ y }}) / sum(n)
        as scatter_{{ loop.index0 }}
{% endfor %}
{% for at in plan.measures.sums %}
    , min(lowest_{{ at }}) as lowest_{{ at }}
{% endfor %}
from anchored
group by {{ keys }}
