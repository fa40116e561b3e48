-- In PostgreSQL: one row, with the type of each column of a query. coalesce turns a domain into the type beneath it.
select
    {% for column in columns %}
    cast(pg_typeof(coalesce(own_query.{{ column | name }}, null)) as text)
        as type_{{ loop.index }}{{ "," if not loop.last }}
    {% endfor %}
from (select 1 as one) as one_row
left join (
    select * from (
{{ query }}
    ) as all_rows limit 0  -- noqa: AM09
) as own_query on true
