-- One row: how many exposed units there are, and how many of them another source has a row for.
{% import "inspect/phrases.sql" as phrases %}
with exposed as (
    select distinct {{ phrases.id(look.table.unit) }} as id
    from {{ look.table.relation }}
    where {{ look.condition or "true" }}
),

other_ids as (
    select {{ phrases.id(look.other.unit) }} as id
    from {{ look.other.relation }}
),

{% if look.link %}
pairs as (
    select
        {{ phrases.id(look.link.ids[look.ids[0]]) }} as id,
        {{ phrases.id(look.link.ids[look.ids[1]]) }} as other_id
    from {{ look.link.relation }}
),

found as (
    select pairs.id
    from pairs
    inner join other_ids on pairs.other_id = other_ids.id
)
{% else %}
found as (
    select id from other_ids
)
{% endif %}

select
    count(exposed.id) as units,
    count(*) filter (where exposed.id in (select found.id from found)) as matched_units
from exposed
