-- One row per pair of groups: the moments of the first group's primary, over the units with events that are in both.
{% import "questions/macros.sql" as shared %}
with own as (
    select unit_id, overlap_group, numerator, denominator
    from step.primary_values
    inner join step.overlap_groups using (cell)
    where period_days = 0 and overlap_group % 2 = 1
)

select
    own.overlap_group // 2 as own_group, other.overlap_group // 2 as other_group,
{{ shared.moments() }}
from own
inner join step.overlap_members as other on own.unit_id = other.unit_id and own.overlap_group <> other.overlap_group
group by 1, 2
