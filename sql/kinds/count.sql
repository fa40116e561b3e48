-- Macros for the kind `count`: the number of a unit's matching rows.
{% macro value(rows) %}
{{ "count(*)" if rows.matches == "true" else "count_if(%s)" % rows.matches }}
{% endmacro %}

{% macro value_of_row(rows) %}
case when {{ rows.matches }} then 1e0 else 0 end
{% endmacro %}
