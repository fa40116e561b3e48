-- One row per row of a source: some of its typed columns, under the names that the data gives them.
select
{% for column, sql in asked.columns.items() %}
    {{ sql }} as {{ column | name }}{{ "," if not loop.last }}
{% endfor %}
from {{ asked.table.relation }}
