-- One row per pair of groups, with the number of units that are in both.
select own.overlap_group as own_group, other.overlap_group as other_group, count(*) as units
from step.overlap_members as own
inner join step.overlap_members as other on own.unit_id = other.unit_id and own.overlap_group < other.overlap_group
group by own.overlap_group, other.overlap_group
