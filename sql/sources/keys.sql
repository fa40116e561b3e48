-- One row per key found in a column of maps or JSON objects.
with objects as (
    select {{ cell.field.sql }} as holder
    from {{ rows.relation }}
    {% if cell.limit %}
    limit {{ cell.limit }}
    {% endif %}
)

{% if cell.field.type.startswith("MAP") %}
select distinct cast(unnest(map_keys(holder)) as varchar) as found
from objects
{% else %}
select distinct unnest(json_keys(holder)) as found
from objects
where json_valid(holder)
{% endif %}
order by found
