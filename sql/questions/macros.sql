-- Macros that the steps in questions/ share.

{% macro moments() %}
    count(*) as n, avg(numerator) as mean_numerator, avg(denominator) as mean_denominator,
    var_pop(numerator) as var_numerator, covar_pop(numerator, denominator) as cov_both,
    var_pop(denominator) as var_denominator
{%- endmacro %}
