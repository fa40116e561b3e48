-- One row: for each column with few values, how many rows have each.
select
    count(*) as all_rows
{% for column in look.columns %}
    , histogram(nullif(cast({{ column | name }} as varchar), '')) as column_{{ loop.index }}
{% endfor %}
from {{ look.relation }}
