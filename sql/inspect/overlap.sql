-- One row: the share of a column's values that another source's column has too.
{% import "inspect/macros.sql" as macros %}
with own_values as (
    select distinct {{ macros.text(asked.key) }} as id from {{ asked.relation }}
),

other_values as (
    select {{ macros.text(asked.other_key) }} as id from {{ asked.other_relation }}
)

select count(*) filter (where id in (select other_values.id from other_values)) / greatest(count(id), 1) as known_part
from own_values
