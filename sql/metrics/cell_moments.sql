-- One row per cell, over its units in unit_totals: how many, each value's mean, and the variances and covariances.
{% import "parts.sql" as parts %}
{% set values = plan.measures.values %}
{% set units = "sum(weight)" if plan.direct else "count(*)" %}
with unit_values as (
    select
        cell{{ ", weight" if plan.direct }}
{{ parts.unit_values(plan) -}}
    from step.unit_totals
{% if plan.measures.ceilings %}
    inner join step.cells as cells using (cell)
{% endif %}
{% for _ in plan.measures.ceilings %}
    left join step.ceiling_{{ loop.index0 }} as ceiling_{{ loop.index0 }}
        on cells.experiment = ceiling_{{ loop.index0 }}.experiment
{% endfor %}
)

-- Where all units have one value it is taken as it is, since the rounding of a sum would pass for a difference.
select
    cell,
    cast({{ units }} as double) as n
{% for value in values %}
{% set x = "x_%d" % loop.index0 %}
{% if loop.index0 in plan.measures.sums %}
    , case when min({{ x }}) = max({{ x }}) then min({{ x }}) else avg({{ x }}) end as mean_{{ loop.index0 }}
{% else %}
    , sum({{ x }}) / {{ units }} as mean_{{ loop.index0 }}
{% endif %}
{% endfor %}
{% for left, right in plan.measures.pairs %}
    , {{ "var_pop(x_%d)" % left if left == right else "covar_pop(x_%d, x_%d)" % (left, right) }}
        as spread_{{ loop.index0 }}
{% endfor %}
{% for at in plan.measures.sums %}
    , min(x_{{ at }}) as lowest_{{ at }}
{% endfor %}
from unit_values
group by cell
