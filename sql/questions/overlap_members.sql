-- One row per experiment and unit, with the unit's `overlap_group` (see overlap_groups.sql).
{% import "macros.sql" as macros %}
select unit_id, overlap_group
from step.assignments
inner join step.overlap_groups using (cell)
{{ macros.in_range(plan, "unit_id", "where") }}
