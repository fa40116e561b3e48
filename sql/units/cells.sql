-- One row per cell: the units that agree in all that decides whether and where they count.
{% set keys = plan.cell | join(", ") %}
with counted as (
    select {{ keys }}, {{ "sum(weight)" if plan.direct else "count(*)" }} as units
    from step.units
    group by {{ keys }}
)

select
    cast(row_number() over () as integer) as cell,
    counted.*,
    experiment,
    variant,
{% if plan.direct %}
    variant_bit as seen,
    0 as seen_before,
{% endif %}
    {{ "false" if plan.direct else "rival > variant" }} as torn,
    case experiment
{% for trial in plan.trials %}
        when {{ trial.number }} then false{% for trait in trial.listed_by %} or trait_{{ trait }} <> ''{% endfor %}

{% endfor %}
    end as listed
{% for place in range(plan.segments) %}
    , case experiment
    {% for trial in plan.trials %}
        {% set origin, number = trial.segments[place] if place < trial.segments | length else ("none", 0) %}
        when {{ trial.number }} then {{ "trait_%d" % number if origin == "trait" else "own_segment_%d" % place }}
    {% endfor %}
    end as segment_{{ place }}
{% endfor %}
from counted
inner join step.kinds using (kind)
where units > 0
