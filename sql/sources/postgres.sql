-- In PostgreSQL: one row per row of a query in the days in use, with each column cast to types that Arrow has.
select
    {% for column, casts in fetched.casts.items() %}
    own_query.{{ column | name }}{{ casts }} as {{ column | name }}{{ "," if not loop.last }}
    {% endfor %}
from (
{{ query }}
) as own_query
{% if fetched.time %}
where
    own_query.{{ fetched.time | name }} >= {{ fetched.since | literal }}
    or own_query.{{ fetched.time | name }} is null
{% endif %}
