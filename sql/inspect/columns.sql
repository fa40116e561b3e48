-- One row: for each column, how full and how varied it is, the range of its values, and whether any has an exponent.
select
{% for column, is_number in asked.columns.items() %}
{% set number = "cast(%s as double)" % quoted(column) if is_number else "null" %}
{% set text = "nullif(cast(%s as varchar), '')" % quoted(column) %}
    row(
        count({{ text }}),
        approx_count_distinct({{ column | name }}),
        cast(min({{ quoted(column) if is_number else text }}) as varchar),
        cast(max({{ quoted(column) if is_number else text }}) as varchar),
        min({{ number }}),
        max({{ number }}),
        sum({{ number }}),
        bool_or({{ "false" if is_number else "contains(%s, 'E+')" % text }})
    ) as column_{{ loop.index }},
{% endfor %}
    count(*) as all_rows
from {{ asked.relation }}
