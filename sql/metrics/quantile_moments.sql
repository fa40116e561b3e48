-- One row per experiment, variant, slice and phase (and day of entry, for all units together), over units with rows:
-- the moments of how many of a unit's rows lie below the group's quantile, and of how many it has.
{% set group = "experiment, arm, cut, slice, phase" %}
{% set keys = group ~ ", cut_day, ripeness" %}
with by_unit as (
    select
        {{ keys }},
        sum(case when amount < estimate then 1e0 when amount = estimate then 0.5e0 else 0e0 end) as below,
        count(*) as size
    from step.quantile_rows_{{ number }}
    inner join step.slices using (cell)
    inner join step.quantile_{{ number }} using ({{ group }})
    group by {{ keys }}, person
)

select
    {{ keys }},
    count(*) as n,
    avg(below) as mean_below,
    avg(size) as mean_size,
    var_pop(below) * count(*) as scatter_below,
    covar_pop(below, size) * count(*) as scatter_both,
    var_pop(size) * count(*) as scatter_size
from by_unit
group by {{ keys }}
