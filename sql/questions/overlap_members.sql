-- One row per experiment and unit: its group.
{% import "tuning/shards.sql" as shards %}
select unit_id, overlap_group
from step.{{ assignments }}
inner join step.overlap_groups using (cell)
{{ shards.where_in_shard(shard, "unit_id") }}
