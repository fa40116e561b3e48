-- One row per experiment in `quiet` (those that got no event from a source) that has a unit among the source's ids.
{% import "macros.sql" as macros %}
{% set table = source.route.reader.table %}
with ids as (
    select {{ table.unit.sql }} as id from {{ table.relation }}
)

select distinct experiment
from step.unit_windows_{{ source.name }}
where experiment in ({{ quiet | literal }}) and join_id in (select ids.id from ids)
