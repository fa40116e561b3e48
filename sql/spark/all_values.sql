-- One row per row of a source: the columns whose format is to be found. On Spark, rows have no order.
select
    0 as rowid  -- noqa: RF04
    {% for field in fields %}
    , {{ field.sql }} as cell_{{ loop.index0 }}
    {% endfor %}
from {{ relation }}
