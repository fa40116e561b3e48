-- One row: a source's number of rows, and its first and last day.
{% import "inspect/macros.sql" as macros %}
select
    count(*) as all_rows,
    {{ macros.day(asked.table, "min") }} as first_day,
    {{ macros.day(asked.table, "max") }} as last_day
from {{ asked.table.relation }}
