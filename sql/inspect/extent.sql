-- One row: a source's rows, units and span.
{% import "inspect/phrases.sql" as phrases %}
select
    count(*) as all_rows,
    {{ phrases.units(asked.table) }} as units,
    {{ phrases.day(asked.table, "min") }} as first_day,
    {{ phrases.day(asked.table, "max") }} as last_day
from {{ asked.table.relation }}
