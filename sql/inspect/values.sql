-- One row: for each column with few values, how many rows have each.
select
{% for column in asked.columns %}
    histogram(nullif(cast({{ column | name }} as varchar), '')) as column_{{ loop.index }},
{% endfor %}
    count(*) as all_rows
from {{ asked.relation }}
