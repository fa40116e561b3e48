-- Macros for the kind `distinct`: the number of distinct values among a unit's matching rows. Nulls do not count.
{% macro value(rows) %}
count(distinct case when {{ rows.matches }} then {{ rows.value }} end)
{% endmacro %}

{% macro value_of_row(rows) %}
case when {{ rows.value }} is not null then 1e0 else 0 end
{% endmacro %}
