-- One row per key found in a column of maps, of JSON objects, or of lists of keys and values.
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
{% elif cell.field.type.endswith("]") %}
select distinct cast(unnest(list_transform(holder, lambda pair: pair['key'])) as varchar) as found
from objects
{% elif cell.is_pairs %}
select distinct unnest(json_extract_string(holder, '$[*].key')) as found
from objects
where json_valid(holder)
{% else %}
select distinct unnest(json_keys(holder)) as found
from objects
where json_valid(holder)
{% endif %}
order by found
