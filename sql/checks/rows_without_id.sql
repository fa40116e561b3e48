-- One row: how many of a source's rows have no id.
select count(*) as without_id
from {{ table.relation }}
where {{ table.unit.sql }} is null{{ " or %s = ''" % table.unit.sql if not table.unit.whole }}
