-- Macros for the kind `proportion`: 1 for a unit with a matching row. In counts, `value` is a row's number of hits.
{% import "kinds/count.sql" as count %}
{% macro value(rows) %}
sign({{ count.value(rows) | trim }})
{% endmacro %}

{% macro value_of_row(rows) %}
{{ rows.value or count.value_of_row(rows) }}
{% endmacro %}
