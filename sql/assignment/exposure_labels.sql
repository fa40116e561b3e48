-- One row per experiment and combination of variant and segment labels that its exposures hold.
{% import "tuning/experiment_bits.sql" as bits %}
{% set columns = (plan.bit_words | list + plan.labels | list) | join(", ") %}
with combinations as (
    select {{ columns }}, sum(weight) as weight
    from step.exposures
    group by {{ columns }}
),

members as (
{% for label, experiments in plan.flags.items() %}
    {{ "union all" if not loop.first }}
    select experiments.experiment, combinations.*
    from combinations
    inner join (
        values {% for each in experiments %}({{ each | literal }}){{ ", " if not loop.last }}{% endfor +%}
    ) as experiments (experiment, flag_text)
        on {{ "combinations.%s = experiments.flag_text" % label if label else bits.is_in_experiment(plan) }}
{% endfor %}
)

select
    *,
    coalesce({{ plan.experiments | map(attribute="variant_label") | per_experiment }}, '') as spelling
from members
