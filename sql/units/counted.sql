-- One row per experiment and unit that is not left out, with its cell.
select units.*, cells.cell, cells.experiment
from step.units as units
inner join step.cells as cells using ({{ plan.cell | join(", ") }})
where cells.cell in (select slices.cell from step.slices as slices)
