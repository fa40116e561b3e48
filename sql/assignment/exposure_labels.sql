-- One row per experiment and combination of variant and segment labels that its exposures hold.
{% import "tuning/experiment_bits.sql" as bits %}
{% set columns = (plan.bit_words | list + plan.labels | list) | join(", ") %}
with combinations as (
    select {{ columns }}, sum(weight) as weight
    from step.exposures
    group by {{ columns }}
),

experiments (experiment) as (
    values {% for query in plan.experiments %}({{ query.number }}){{ ", " if not loop.last }}{% endfor +%}
)

select
    experiment,
    weight,
    {{ columns }},
    coalesce({{ plan.experiments | map(attribute="variant_label") | per_experiment }}, '') as spelling
from combinations
cross join experiments
where {{ bits.is_in_experiment(plan) }}
