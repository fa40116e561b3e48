-- One row per row of a numbered step whose unit is in a range. Stands for all of its rows, a range at a time.
{% import "tuning/shards.sql" as shards %}
select * from step.{{ rows }}
where {{ shards.in_range(key_range, "unit_id") }}
