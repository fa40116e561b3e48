-- One row per row of a query, with some of its columns.
select
    {% for column in columns %}
    {{ column | name }}{{ "," if not loop.last }}
    {% endfor %}
from (
{{ query }}
) as every_column
