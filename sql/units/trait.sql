-- One row per unit of which another table says something: a segment's value, or that it is left out.
{% import "parts.sql" as parts %}
{% set reader = trait.route.reader %}
with sayings as (
    select
        {{ parts.id(plan, reader.table.unit) }} as {{ "other_id" if trait.route.link else "id" }},
        {{ "nullif(trim(%s), '')" % trait.label if trait.label else "'listed'" }} as said
    from {{ reader.relation }}
    where {{ parts.by_tonight(reader) }} and {{ trait.condition or "true" }}
)
{% if trait.route.link %}
, links as (
{{ parts.links(plan, trait.route) }}
)
{% endif %}

select id as trait_of, min(said) as said
from sayings
{% if trait.route.link %}
inner join links using (other_id)
{% endif %}
where {{ parts.is_id(plan, "other_id" if trait.route.link else "id") }}
group by id
