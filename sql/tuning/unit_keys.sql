-- One row per id of a unit, or that a link may lead from, with a number that stands for it.
-- Units that entered with the same variant and segments are numbered together, so that few cells are in use at a time.
{% import "macros.sql" as macros %}
{% import "tuning/shards.sql" as shards %}
with ids as (
    select unit_id as id, exposure_code from step.entries
{% for link in plan.links %}
    union all
    select linked_id, null as exposure_code from (
{{ macros.links(plan, link.route) }}
    ) as links
    where {{ macros.is_id(plan, "linked_id") }}
{% endfor %}
)

select
    id,
    cast(row_number() over (order by min(exposure_code)) * {{ shard.of }} + {{ shard.number }} as integer) as unit_key
from ids
{{ shards.where_in_shard(shard, "id") }}
group by id
