-- One row: a source's rows and span.
{% import "inspect/phrases.sql" as phrases %}
select
    count(*) as all_rows,
    {{ phrases.day(asked.table, "min") }} as first_day,
    {{ phrases.day(asked.table, "max") }} as last_day
from {{ asked.table.relation }}
