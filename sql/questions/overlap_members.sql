-- One row per experiment and unit: its group.
select unit_id, overlap_group
from step.{{ plan.joined("assignments") }}
inner join step.overlap_groups using (cell)
