-- One row: a source's units, and its rows without an id. Where it has ids, they are counted among the rows of ids.sql.
{% import "inspect/phrases.sql" as phrases %}
{% if asked.table.unit %}
select count(id) as units, sum(case when id is null then all_rows end) as without_id
from {{ asked.relation }}
{% else %}
select {{ phrases.units(asked.table) }} as units, 0 as without_id
from {{ asked.table.relation }}
{% endif %}
