-- One row per cell and key range: the count, means and (co)variances of its units that have events.
-- With moments.sql, it replaces avg() and covar_pop() over unit_metrics, which would group all units once for each
-- segment. It reads each unit once, and never reads a unit without events.
{% import "macros.sql" as macros %}
{% import "metrics/unit_value.sql" as unit_value %}
with unit_values as (
    select
        cell, weight -- noqa: RF03
{% for value in plan.metrics.values %}
        , {{ unit_value.of_total(value, value.total) }} as {{ value.name | name }}
{% endfor %}
    from step.unit_totals
{% if plan.metrics.reads_cells %}
    inner join step.cells as cells using (cell)
    {{ macros.join_caps(plan, "cells.experiment") | trim | indent }}
{% endif %}
)

-- If all units have the same value, it is used as the mean, since a sum's rounding error would look like an effect.
select
    cell,
    cast(sum(weight) as double) as n
{% for value in plan.metrics.values %}
{% set x = quoted(value.name) %}
{% if value.is_whole or value.is_covariate %}
    , sum({{ x }}) / sum(weight) as mean_{{ value.name }}
{% else %}
    , case when min({{ x }}) = max({{ x }}) then min({{ x }}) else avg({{ x }}) end as mean_{{ value.name }}
{% endif %}
{% endfor %}
{% for column, (left, right) in plan.metrics.covariances.items() %}
{% if "days" in (left.form, right.form) %}
    , 0e0 as {{ column }}
{% elif left is sameas right %}
    , var_pop({{ left.name | name }}) as {{ column }}
{% else %}
    , covar_pop({{ left.name | name }}, {{ right.name | name }}) as {{ column }}
{% endif %}
{% endfor %}
{% for value in plan.metrics.amounts %}
    , min({{ value.name | name }}) as lowest_{{ value.name }}
{% endfor %}
{% for column, (value, shown) in plan.metrics.largest.items() %}
    , arg_max({{ shown.name | name }}, abs({{ value.name | name }})) as {{ column }}
{% endfor %}
from unit_values
group by cell
