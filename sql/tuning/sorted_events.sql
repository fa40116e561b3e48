-- One row per event. Stands for the same rows in any order.
-- Sorted by unit, the join and the sums that follow stay within the processor's cache.
select * from step.{{ events }}
order by join_id
