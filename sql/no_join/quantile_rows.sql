-- One row per amount that a quantile metric ranks. Each is a unit of its own, whether or not it has an id.
select row_number() over () as unit_id, cell, {{ quantile.rows.value }} as amount
from step.assignments
where {{ quantile.rows.value }} is not null and experiment in ({{ plan.experiments_with(quantile) | literal }})
