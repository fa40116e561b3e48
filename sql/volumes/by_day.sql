-- One row per reading (see cell_volumes.sql), variant, day of entry and day of the events. Events within the metric's
-- window and events after it are counted separately.
select
    reading, arm, segment_day as entry_day, row_day, is_in_window
{% for column in ("all_rows", "empty_rows", "duplicates", "day_units", "day_units_empty", "day_units_duplicated") %}
    , cast(sum({{ column }}) as bigint) as {{ column }}
{% endfor %}
    , coalesce(sum(amount), 0) as amount
    , coalesce(sum(squares), 0) as squares
from step.cell_volumes
inner join step.cell_segments using (cell)
where segment = 0
group by reading, arm, segment_day, row_day, is_in_window
