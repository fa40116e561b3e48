-- One row per id of a unit, or that a link may lead from: a number to stand for it, and its first and last entry.
{% import "parts.sql" as parts %}
{% set links = plan.measures.feeds | map(attribute="route") | selectattr("link") | list %}
with ids as (
    select id, entered from step.units
    where true{{ parts.in_shard(shard, "id") if not links }}
{% for route in links %}
    union all
    select other_id, null as entered from ({{ parts.links(plan, route) }}) as links
    where {{ parts.is_id(plan, "other_id") }}
{% endfor %}
),

spans as (
    select id, min(entered) as first_entry, max(entered) as last_entry
    from ids
    group by id
)

select *, row_number() over () * {{ shard.of }} + {{ shard.number }} as person
from spans
