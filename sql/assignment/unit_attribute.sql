-- One row per unit that is found in an attribute table, with its segment value, or 'listed' if the table excludes it.
{% import "macros.sql" as macros %}
{% set reader = attribute.route.reader %}
{% set id = "linked_id" if attribute.route.link else "unit_id" %}
with attributes as (
    select
        {{ reader.table.unit.sql }} as {{ id }},
        {{ "nullif(trim(%s), '')" % attribute.label if attribute.label else "'listed'" }} as attribute_value
    from {{ reader.relation }}
    where {{ macros.by_tonight(reader) }} and {{ attribute.condition or "true" }}
)
{% if attribute.route.link %}

, links as (
{{ macros.links(attribute.route) }}
)
{% endif %}

select unit_id as attribute_of, min(attribute_value) as attribute_value
from attributes
{% if attribute.route.link %}
inner join links using (linked_id)
{% endif %}
where {{ id }} is not null
group by unit_id
