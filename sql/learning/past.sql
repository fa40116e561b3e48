-- One row per past result: its lift and standard error, and whether their columns are written with percent signs.
with signs as (
    select
        {% for text in past.texts %}
        coalesce(bool_or(contains({{ text }}, '%')), false) as signed_{{ loop.index }}{{ "," if not loop.last }}
        {% endfor %}
    from {{ past.written.relation }}
),

results as (
    select
        {% for number in past.numbers %}
        cast({{ number }} as double) as number_{{ loop.index }}{{ "," if not loop.last }}
        {% endfor %}
    from {{ past.table.relation }}
)

select
    results.number_1 as lift,
    results.number_2 as standard_error,
    signs.signed_1 as lift_has_sign,
    signs.signed_2 as error_has_sign
from results
cross join signs
