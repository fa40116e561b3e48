-- One row per experiment and unit that is not left out: its variant, its entry and its cell.
with counted as (
    select cells.*, variant, arm, phase
    from step.cells as cells
    inner join step.cell_segments using (cell)
    where segment = 0
)

select entries.*, cell, experiment, variant, arm, phase, days_in
from step.entries as entries
inner join counted using ({{ plan.cell_columns | join(", ") }})
