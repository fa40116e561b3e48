-- In a database: one row per row of a table on some days, with its day. '' stands for the rows that have none.
select own_query.*, {{ fetched.day }} as abreport_day
from (
{{ query }}
) as own_query
where
    {{ fetched.day }} in ({{ fetched.days | literal }})
    {% if fetched.time %}
    and (
        own_query.{{ fetched.time | name }} >= {{ fetched.since | literal }}
        or own_query.{{ fetched.time | name }} is null
    )
    {% endif %}
