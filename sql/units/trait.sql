-- One row per unit of which another table says something: a segment's value, or that it is left out.
{% import "parts.sql" as parts %}
{% set reader = trait.route.reader %}
with said as (
    select
        {{ parts.id(plan, reader.table.unit) }} as {{ "other_id" if trait.route.link else "id" }},
        {{ "nullif(trim(%s), '')" % trait.label if trait.label else "'listed'" }} as label
    from {{ reader.relation }}
    where {{ parts.by_tonight(reader) }} and {{ trait.condition or "true" }}
)

select id as trait_of, min(label) as label
from said
{% if trait.route.link %}
inner join ({{ parts.links(plan, trait.route) }}) as links using (other_id)
{% endif %}
where {{ parts.is_id(plan, "other_id" if trait.route.link else "id") }}
group by id
