-- In PostgreSQL: one row per row of a query in the days in use, with each column cast to types that Arrow has.
{% import "sources/macros.sql" as macros %}
select
    {% for column, casts in fetched.casts.items() %}
    own_query.{{ column | name }}{{ casts }} as {{ column | name }}{{ "," if not loop.last }}
    {% endfor %}
from (
{{ query }}
) as own_query
where {{ macros.is_recent(fetched) }}
