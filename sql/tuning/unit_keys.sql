-- One row per id of a unit, or that a link may lead from: a number to stand for it, and its first and last entry.
-- Stands for the text ids themselves, which are slow to sort and to join.
{% import "macros.sql" as macros %}
{% import "tuning/shards.sql" as shards %}
{% set links = plan.metrics.sources | map(attribute="route") | selectattr("link") | list %}
with ids as (
    select unit_id as id, entered_at from step.entries
    where true{{ shards.in_shard(shard, "unit_id") if not links }}
{% for route in links %}
    union all
    select linked_id, null as entered_at from (
{{ macros.links(plan, route) }}
    ) as links
    where {{ macros.is_id(plan, "linked_id") }}
{% endfor %}
),

spans as (
    select id, min(entered_at) as first_entered_at, max(entered_at) as last_entered_at
    from ids
    group by id
)

select *, cast(row_number() over () * {{ shard.of }} + {{ shard.number }} as integer) as unit_key
from spans
