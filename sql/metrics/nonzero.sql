-- One row per unit that counts and whose total is not 0. A cap is a percentile of these, all variants together.
select experiment, 0 as arm, 0 as cut, '' as slice, 0 as phase, total_{{ ceiling.total }} as amount
from step.unit_totals
inner join step.slices using (cell)
where cut = 0 and ripeness >= {{ plan.ripeness(ceiling.ripe) }} and total_{{ ceiling.total }} <> 0
