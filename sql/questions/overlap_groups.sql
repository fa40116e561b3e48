-- One row per cell whose units count: twice the number of its group, which is its experiment, variant and phase.
-- One is added where the units count for a primary that may interact with another experiment.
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
