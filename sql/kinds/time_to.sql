-- Macros for the kind `time_to`: the days from a unit's entry to its first matching row.
{% macro value(rows) %}
min(case when {{ rows.matches }} then epoch_us({{ rows.time }}) - epoch_us(counts_from) end) / (24 * 3600 * 1e6)
{% endmacro %}
