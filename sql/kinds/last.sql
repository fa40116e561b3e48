-- Macros for the kind `last`: the latest non-null value among a unit's matching rows. A tie goes to the largest.
{% macro value(rows) %}
(max(case
    when {{ rows.matches }} and {{ rows.value }} is not null
        then {'happened_at': {{ rows.time }}, 'amount': {{ rows.value }} }
end)).amount
{% endmacro %}
