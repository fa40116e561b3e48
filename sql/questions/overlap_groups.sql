-- One row per included cell, with its `overlap_group`. A group is one variant of one experiment in one phase.
-- The column is twice the group's number, plus 1 if the experiment's primary is tested for interactions and the
-- cell's window for it has closed.
with experiments (experiment, first_group, phases, windows_needed) as (
    values
{% for row in experiments %}
    ({{ row | literal }}){{ "," if not loop.last }}
{% endfor %}
)

select
    cell,
    cast(2 * (first_group + arm * phases + phase) + cast(closed_windows >= windows_needed as integer) as integer)
        as overlap_group
from step.cell_segments
inner join experiments using (experiment)
where segment = 0
