-- No rows: a unit's matching rows. `value` adds up its events; `value_of_row` is for data with one row a unit.
{% macro value(rows) %}
{{ "count(*)" if rows.matches == "true" else "count_if(%s)" % rows.matches }}
{% endmacro %}

{% macro value_of_row(rows) %}
case when {{ rows.matches }} then 1e0 else 0 end
{% endmacro %}
