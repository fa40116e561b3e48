-- One row per experiment, variant, slice and phase (and day of entry, for all units together), over units with rows:
-- the moments of how many of a unit's rows lie below the group's quantile, and of how many it has.
{% set group = "experiment, arm, cut, slice, phase" %}
{% set keys = group ~ ", cut_day, ripeness" %}
{% set cuts = range(plan.segments + 1) %}
with estimates as (
    select
        cell
{% for cut in cuts %}
        , min(estimate) filter (where cut = {{ cut }}) as estimate_{{ cut }}
{% endfor %}
    from step.slices
    inner join step.quantile_{{ number }} using ({{ group }})
    group by cell
),

by_unit as (
    select
        cell,
        count(*) as size
{% for cut in cuts %}
        , sum(1 + sign(estimate_{{ cut }} - amount)) / 2e0 as below_{{ cut }}
{% endfor %}
    from step.quantile_rows_{{ number }}
    inner join estimates using (cell)
    group by cell, person
),

by_unit_and_cut as (
    select
        {{ keys }},
        size,
        case cut
{% for cut in cuts %}
            when {{ cut }} then below_{{ cut }}
{% endfor %}
        end as below
    from by_unit
    inner join step.slices using (cell)
)

select
    {{ keys }},
    count(*) as n,
    avg(below) as mean_below,
    avg(size) as mean_size,
    var_pop(below) * count(*) as scatter_below,
    covar_pop(below, size) * count(*) as scatter_both,
    var_pop(size) * count(*) as scatter_size
from by_unit_and_cut
group by {{ keys }}
