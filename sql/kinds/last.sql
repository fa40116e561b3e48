-- No rows: the value of a unit's latest matching row that has one. Of rows at the same time, the largest is taken.
{% macro value(rows) %}
(max(case
    when {{ rows.matches }} and {{ rows.value }} is not null
        then {'happened_at': {{ rows.time }}, 'amount': {{ rows.value }} }
end)).amount
{% endmacro %}
