-- In SQLite: one row per row of a query, all as text. quote() keeps every digit of a real.
-- No cell is null, because the driver takes a column that starts with nulls for integers.
select
    {% for column in columns %}
    {% set cell = "own_query." ~ column | name %}
    case typeof({{ cell }})
        when 'null' then ''
        when 'real' then quote({{ cell }})
        when 'blob' then lower(hex({{ cell }}))
        else cast({{ cell }} as text)
    end as {{ column | name }}{{ "," if not loop.last }}
    {% endfor %}
from (
{{ query }}
) as own_query
