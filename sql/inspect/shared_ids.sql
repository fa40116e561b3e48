-- One row: for each condition, how many units meet it, and how many of those another source has a row for.
{% import "inspect/phrases.sql" as phrases %}
with exposed as (
    select
{% for condition in asked.conditions %}
        bool_or({{ condition }}) as meets_{{ loop.index }},
{% endfor %}
        {{ phrases.id(asked.table.unit) }} as id
    from {{ asked.table.relation }}
    group by {{ asked.table.unit.sql }}
),

other_ids as (
    select {{ phrases.id(asked.other.unit) }} as id
    from {{ asked.other.relation }}
),

{% if asked.link %}
pairs as (
    select
        {{ phrases.id(asked.link.ids[asked.ids[0]]) }} as id,
        {{ phrases.id(asked.link.ids[asked.ids[1]]) }} as other_id
    from {{ asked.link.relation }}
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
{% for _ in asked.conditions %}
    count(id) filter (where meets_{{ loop.index }} and not is_known) as units_{{ loop.index }},
    count(id) filter (where meets_{{ loop.index }} and is_known) as known_{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
from counted
