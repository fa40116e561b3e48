-- One row per row of assignments, which it stands for, with numbers in place of any text ids.
-- Sorted like the events, so that both sides of their join are read in order.
{% import "tuning/shards.sql" as shards %}
select
    {{ "unit_key as unit_id" if plan.numbers_ids else "unit_id" }},
    cell, cast(experiment as smallint) as experiment, entered_at, entry_day
from step.assignments
{% if plan.numbers_ids %}
inner join step.unit_keys on unit_id = id
{% else %}
{{ shards.where_in_shard(shard, "unit_id") }}
{% endif %}
order by 1
