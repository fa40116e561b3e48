-- One row per bucket and phase, over the units whose window has closed: one metric's means and covariances.
{% set names = query.columns[metric] %}
{% set columns = query.metrics[metric].values | list %}
select
    bucket,
    phase,
    count(*) as n
{% for column in columns %}
    , avg({{ names[column] | name }}) as mean_{{ column }}
{% endfor %}
{% for left in columns %}
{% for right in columns[loop.index0:] %}
    , covar_pop({{ names[left] | name }}, {{ names[right] | name }}) as cov_{{ left }}_and_{{ right }}
{% endfor %}
{% endfor %}
from step.dealt
where {{ names.value | name }} is not null
group by bucket, phase
