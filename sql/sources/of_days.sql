-- In a database: one row per row of a table on some days, with its day. '' stands for the rows that have none.
{% import "sources/phrases.sql" as phrases %}
select own_query.*, {{ fetched.day }} as abreport_day
from (
{{ query }}
) as own_query
where {{ fetched.day }} in ({{ fetched.days | literal }}) and {{ phrases.is_recent(fetched) }}
