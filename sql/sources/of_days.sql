-- Runs in the user's database. One row per row of a table on the listed days, with its day, or '' if it has no time.
{% import "sources/macros.sql" as macros %}
select own_query.*, {{ fetched.day }} as abreport_day
from (
{{ query }}
) as own_query
where {{ fetched.day }} in ({{ fetched.days | literal }}) and {{ macros.is_recent(fetched) }}
