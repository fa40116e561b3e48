-- One row: for each condition, how many units meet it, and how many of those another source has a row for.
{% import "inspect/phrases.sql" as phrases %}
with exposed as (
    select
{% for condition in look.conditions %}
        bool_or({{ condition }}) as meets_{{ loop.index }},
{% endfor %}
        {{ phrases.id(look.table.unit) }} as id
    from {{ look.table.relation }}
    group by {{ look.table.unit.sql }}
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

known as (
    select pairs.id from pairs
    where pairs.other_id in (select other_ids.id from other_ids)
),
{% else %}
known as (
    select id from other_ids
),
{% endif %}

counted as (
    select *, false as is_known from exposed
    union all
    select exposed.*, true as is_known from exposed
    where exposed.id in (select known.id from known)
)

select
{% for _ in look.conditions %}
    count(id) filter (where meets_{{ loop.index }} and not is_known) as units_{{ loop.index }},
    count(id) filter (where meets_{{ loop.index }} and is_known) as known_{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
from counted
