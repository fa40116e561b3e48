-- One row per row of another step whose ids have numbers. Stands for that step, with the numbers in place of the ids.
-- Sorted by them, the join of events to units and the sums that follow stay within the processor's cache.
-- Text is joined on its hash and compared afterwards, which is quicker.
{% import "tuning/shards.sql" as shards %}
{% set joined = "%s" if plan.whole_ids else "hash(%s)" %}
{# Whole numbers of two types may be equal and yet differ in their hashes. #}
{% set sharded = "cast(%s as double)" if plan.whole_ids else "%s" %}
with shard_keys as (
    select * from {{ keys }}
    {{ shards.where_in_shard(shard, sharded % "id") }}
),

looked_up as (
    select
{% for id in ids %}
        case when written.{{ id }} = {{ id }}_keys.id then {{ id }}_keys.unit_key end as {{ id }},
{% endfor %}
        written.* exclude ({{ ids | join(", ") }})
    from step.{{ rows }} as written
{% for id in ids %}
    inner join {{ "shard_keys" if loop.first else keys }} as {{ id }}_keys
        on {{ joined % ("written." ~ id) }} = {{ joined % (id ~ "_keys.id") }}
{% endfor %}
    {{ shards.where_in_shard(shard, sharded % ("written." ~ ids[0])) }}
)

select {{ (ids + columns) | join(", ") }}
from looked_up
where {{ ids | join(" is not null and ") }} is not null
order by {{ ids[0] }}
