-- One row per reading, cell and day, with counts of the events within the units' windows.
-- A reading is one deciding metric's use of a filter in one experiment (`FilterUse` in Python).
-- A primary's events after the window are counted separately, to show whether its gain lasts.
-- The `day_` columns count each unit's first event of the day, and the `window_` columns its first of the window.
{% import "volumes/macros.sql" as volumes %}
with readings (reading, experiment, filter_number, opens_us, closes_us, followed_until_us, settled_until_us) as (
    values
{% for reading in scan.readings %}
    ({{ [reading.number, reading.experiment, scan.filters.index(reading.filter)] | literal }},
        {{ reading.opens_us }}, cast({{ reading.closes_us | literal }} as bigint),
        {{ scan.followed_until_us[reading.number] }}, {{ reading.settled_until_us }}){{ "," if not loop.last }}
{% endfor %}
),

windows as (
    select
        {{ volumes.id_hash(plan, "join_id") }} as id_hash,
        experiment,
        cell,
        epoch_us(counts_from) as from_us,
        epoch_us(counts_until) as until_us
    from step.unit_windows_{{ scan.source.name }}
),

counted as (
    select
        reading, cell, row_day, is_empty, is_repeated, amount,
{% if scan.source.route.reader.table.time %}
        happened_us < coalesce(from_us + closes_us, until_us) as is_in_window,
        coalesce(previous_us < from_us + opens_us, true) as is_first,
{% else %}
        true as is_in_window,
        previous_us is null as is_first,
{% endif %}
        previous_day < row_day as starts_day
    from step.matched_rows_{{ scan.source.name }}
    inner join windows using (id_hash)
    inner join readings using (experiment, filter_number)
{% if scan.source.route.reader.table.time %}
    where
        happened_us >= from_us + opens_us and happened_us < settled_until_us
        and happened_us < greatest(coalesce(from_us + closes_us, until_us), followed_until_us)
{% endif %}
)

select
    reading, cell, row_day, is_in_window,
    count(*) as all_rows,
    {{ volumes.count("is_empty") }} as empty_rows,
    {{ volumes.count("is_repeated") }} as duplicates,
    sum(amount) as amount,
    sum(amount * amount) as squares
{% for span, is_first in (("day", "(is_first or coalesce(starts_day, false))"), ("window", "is_first")) %}
    , {{ volumes.count(is_first) }} as {{ span }}_units
    , {{ volumes.count(is_first ~ " and is_empty") }} as {{ span }}_units_empty
    , {{ volumes.count(is_first ~ " and is_repeated") }} as {{ span }}_units_duplicated
{% endfor %}
from counted
group by reading, cell, row_day, is_in_window
