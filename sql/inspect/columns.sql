-- One row: for each column, how full and how varied it is, and the range of its numbers.
select
{% for column, is_number in asked.columns.items() %}
{% set number = "cast(%s as double)" % (column | name) if is_number else "null" %}
    [
        count(nullif(cast({{ column | name }} as varchar), '')),
        approx_count_distinct({{ column | name }}),
        min({{ number }}),
        max({{ number }}),
        sum({{ number }})
    ] as column_{{ loop.index }},
{% endfor %}
    count(*) as all_rows
from {{ asked.relation }}
