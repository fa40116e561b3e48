-- In a database: one row per day of a table, with what changes when its rows do.
select {{ fetched.day }} as row_day, count(*) as all_rows, max(own_query.{{ fetched.updated | name }}) as latest
from (
{{ query }}
) as own_query
{% if fetched.time %}
where
    own_query.{{ fetched.time | name }} >= {{ fetched.since | literal }}
    or own_query.{{ fetched.time | name }} is null
{% endif %}
group by 1
