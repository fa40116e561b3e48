-- One row per quiet experiment that has a unit among a source's ids.
{% import "macros.sql" as macros %}
{% set table = source.route.reader.table %}
with ids as (
    select {{ table.unit.sql }} as id from {{ table.relation }}
)

select distinct experiment
from step.unit_windows_{{ source.name }}
where experiment in ({{ quiet | literal }}) and join_id in (select ids.id from ids)
