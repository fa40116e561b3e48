-- No rows: the phrases that the files here share.

{% macro moments() %}
    count(*) as n, avg(numerator) as mean_numerator, avg(denominator) as mean_denominator,
    var_pop(numerator) as var_numerator, covar_pop(numerator, denominator) as cov_both,
    var_pop(denominator) as var_denominator
{%- endmacro %}

{# Whether a unit of `own` counts for its experiment's primary, and that experiment may interact with another. #}
{% macro is_asked(plan, questions) %}
case own.experiment
{% for question in questions if question.others %}
{% set primary = question.query.metrics[question.query.experiment.primary] %}
    when {{ question.query.number }} then own.closed_windows >= {{ plan.closed_windows(primary.last_entry) }}
{% endfor %}
    else false
end
{%- endmacro %}
