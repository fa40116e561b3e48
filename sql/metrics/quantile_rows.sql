-- One row per value of a quantile metric, with its unit and the unit's cell.
select unit_id, cell, {{ quantile.rows.value }} as amount
from step.metric_events_{{ quantile.source }}
where
    {{ quantile.rows.matches }}
    and {{ quantile.rows.value }} is not null
    and cell in (
        select cells.cell from step.cells as cells
        where
            cells.closed_windows >= {{ plan.closed_windows(quantile.last_entry) }}
            and cells.experiment in ({{ plan.experiments_with(quantile) | literal }})
    )
