-- In PostgreSQL: one row per row of a query, with the columns that Arrow has no type for as text.
select
    {% for column, as_text in columns.items() %}
    own_query.{{ column | name }}{{ "::text" if as_text }} as {{ column | name }}{{ "," if not loop.last }}
    {% endfor %}
from (
{{ query }}
) as own_query
