-- One row per key found in a column of maps or JSON objects.
with objects as (
    select {{ cell.field.sql }} as object
    from {{ rows.relation }}
    {% if cell.limit %}
    limit {{ cell.limit }}
    {% endif %}
)

{% if cell.field.type.startswith("MAP") %}
select distinct cast(unnest(map_keys(object)) as varchar) as found
from objects
{% else %}
select distinct unnest(json_keys(object)) as found
from objects
where json_valid(object)
{% endif %}
order by found
