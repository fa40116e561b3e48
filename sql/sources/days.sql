-- Runs in the user's database. One row per day of a table, with its row count and its highest `updated`.
{% import "sources/macros.sql" as macros %}
select {{ fetched.day }} as row_day, count(*) as all_rows, max(own_query.{{ fetched.updated | name }}) as latest
from (
{{ query }}
) as own_query
where {{ macros.is_recent(fetched) }}
group by 1
