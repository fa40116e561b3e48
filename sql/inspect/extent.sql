-- One row: a source's rows, units and span.
{% import "inspect/phrases.sql" as phrases %}
select
    count(*) as all_rows,
    {{ phrases.units(look.table) }} as units,
    {{ phrases.day(look.table, "min") }} as first_day,
    {{ phrases.day(look.table, "max") }} as last_day
from {{ look.table.relation }}
