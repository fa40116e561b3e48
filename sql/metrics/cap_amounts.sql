-- One row per included unit whose window has closed and whose total is not 0, with the total's absolute value.
-- A winsorizing cap is a percentile of these amounts, over all variants together.
select experiment, 0 as arm, 0 as segment, '' as segment_value, 0 as phase, abs({{ cap.total }}) as amount
from step.unit_totals
inner join step.cell_segments using (cell)
where segment = 0 and closed_windows >= {{ plan.closed_windows(cap.last_entry) }} and {{ cap.total }} <> 0
