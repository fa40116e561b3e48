-- One row per bucket and phase, over the units whose window has closed: one metric's means and covariances.
{% set recipe = (trial.recipes.values() | list)[number] %}
{% set values = recipe.values.values() | list %}
select
    bucket,
    phase,
    count(*) as n
{% for at in values %}
    , avg(x_{{ at }}) as mean_{{ loop.index0 }}
{% endfor %}
{% for left in values %}
{% set row = loop.index0 %}
{% for right in values[row:] %}
    , covar_pop(x_{{ left }}, x_{{ right }}) as spread_{{ row }}_{{ row + loop.index0 }}
{% endfor %}
{% endfor %}
from step.dealt_{{ trial.number }}
where ripeness >= {{ plan.ripeness(recipe.ripe) }}
group by bucket, phase
