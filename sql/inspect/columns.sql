-- One row: for each column, how full and how varied it is, the range of its values, and whether any has an exponent.
select
{% for column, kind in asked.columns.items() %}
{% set is_number = kind in ("whole number", "number") %}
{% set is_text = not is_number and kind not in ("time", "date", "yes/no") %}
{% set cell = "nullif(cast(%s as varchar), '')" % quoted(column) if is_text else quoted(column) %}
{% set number = cell if is_number else "null" %}
    row(
        count({{ cell }}),
        approx_count_distinct({{ column | name }}),
        cast(min({{ cell }}) as varchar),
        cast(max({{ cell }}) as varchar),
        cast(min({{ number }}) as double),
        cast(max({{ number }}) as double),
        sum(cast({{ number }} as double)),
        bool_or({{ "contains(%s, 'E+')" % cell if is_text else "false" }})
    ) as column_{{ loop.index }},
{% endfor %}
    count(*) as all_rows
from {{ asked.relation }}
