-- One row: a source's number of units, and of rows without an id. `asked.relation` has the rows of ids.sql.
{% import "inspect/macros.sql" as macros %}
{% if asked.table.unit %}
select count(id) as units, sum(case when id is null then all_rows end) as without_id
from {{ asked.relation }}
{% else %}
select {{ macros.units(asked.table) }} as units, 0 as without_id
from {{ asked.table.relation }}
{% endif %}
