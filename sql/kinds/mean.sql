-- Macros for the kind `mean`: the sum of `value` over a unit's matching rows, and the count of non-null values.
{% import "kinds/sum.sql" as sum %}
{% macro value(rows) %}
{{ sum.value(rows) }}
{% endmacro %}

{% macro denominator(rows) %}
count_if({{ rows.matches }} and {{ rows.value }} is not null)
{% endmacro %}

{% macro value_of_row(rows) %}
{{ rows.value }}
{% endmacro %}

{% macro denominator_of_row(rows) %}
case when {{ rows.value }} is not null then 1e0 else 0 end
{% endmacro %}
