-- In SQLite: one row per row of a query, all as text. quote() keeps every digit of a real.
-- No cell is null, because the driver takes a column that starts with nulls for integers.
select
    {% for column in columns %}
    case typeof(own_query.{{ column | name }})
        when 'null' then ''
        when 'real' then quote(own_query.{{ column | name }})
        when 'blob' then lower(hex(own_query.{{ column | name }}))
        else cast(own_query.{{ column | name }} as text)
    end as {{ column | name }}{{ "," if not loop.last }}
    {% endfor %}
from (
{{ query }}
) as own_query
