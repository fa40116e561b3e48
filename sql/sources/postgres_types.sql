-- In PostgreSQL: one row, with the type of each column of a query. coalesce turns a domain into the type beneath it.
with no_rows as (
    select * from (
{{ query }}
    ) as own_query limit 0
)

select
    {% for column in columns %}
    cast(pg_typeof(coalesce(no_rows.{{ column | name }}, null)) as text)
        as type_{{ loop.index }}{{ "," if not loop.last }}
    {% endfor %}
from (select 1 as one) as one_row  -- noqa: ST11
left join no_rows on true
