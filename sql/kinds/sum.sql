-- Macros for the kind `sum`: the sum of `value` over a unit's matching rows.
{% macro value(rows) %}
{{ "sum(%s)" % rows.value if rows.matches == "true" else "sum(case when %s then %s end)" % (rows.matches, rows.value) }}
{% endmacro %}

{% macro value_of_row(rows) %}
{{ rows.value }}
{% endmacro %}
