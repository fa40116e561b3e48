-- One row per value of a quantile metric. Each row is a separate unit, whether or not the source has ids.
select row_number() over () as unit_id, cell, {{ quantile.rows.value }} as amount
from step.assignments
where {{ quantile.rows.value }} is not null and experiment in ({{ plan.experiments_with(quantile) | literal }})
