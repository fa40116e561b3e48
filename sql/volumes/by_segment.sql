-- One row per reading (see cell_volumes.sql), variant and segment value. Segment 0 is all units together.
{% set units = ("window_units", "window_units_empty", "window_units_duplicated") %}
select
    reading, arm, segment, segment_value
{% for column in ("all_rows", "empty_rows", "duplicates") + units %}
    , cast(sum({{ column }}) as bigint) as {{ column }}
{% endfor %}
from step.cell_volumes
inner join step.cell_segments using (cell)
where is_in_window
group by reading, arm, segment, segment_value
