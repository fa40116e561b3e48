-- One row per experiment and combination of labels that its exposures hold.
{% set columns = (numbered("matches_", plan.words) + numbered("label_", plan.labels | length)) | join(", ") %}
with combinations as (
    select {{ columns }}, sum(weight) as weight
    from step.exposures
    group by {{ columns }}
),

experiments (experiment, word, mask) as (
    values
    {% for trial in plan.trials %}
    ({{ trial.number }}, {{ trial.word }}, {{ trial.bit }}){{ "," if not loop.last }}
    {% endfor %}
)

select
    experiment,
    weight,
    {{ columns }},
    coalesce(case experiment
    {% for trial in plan.trials %}
        when {{ trial.number }} then label_{{ trial.variant }}
    {% endfor %}
    end, '') as spelling
from combinations
inner join experiments
    on (case word{% for word in range(plan.words) %} when {{ word }} then matches_{{ word }}{% endfor %} end & mask) > 0
