-- One row per cell (units that agree in all that places them) and set of variants that its units saw.
{% set keys = (plan.cell + ([] if plan.direct else ["seen", "seen_before"])) | join(", ") %}
with counted as (
    select {{ keys }}, {{ "sum(weight)" if plan.direct else "count(*)" }} as units
    from step.units
    group by {{ keys }}
)

select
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
