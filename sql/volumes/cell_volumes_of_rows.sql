-- One row per reading and cell, as in cell_volumes, for counts and for data with one row a unit.
-- A metric's rows are then its hits, or the units whose value is not 0. No row is a duplicate of another.
with by_cell as (
    select
        cell
{% for reading in readings %}
    {% set empty = "%s is null" % reading.total if reading.may_be_empty else "false" %}
    {% set filled = reading.total if plan.is_counts else "case when %s <> 0 then 1 end" % reading.total %}
        , cast(coalesce(sum({{ filled }}), 0) as bigint) as filled_{{ reading.number }}
        , cast(count_if({{ empty }}) as bigint) as empty_{{ reading.number }}
    {% set amount = "cast(%s as double)" % (reading.total if reading.filter.is_amount else 0) %}
        , sum({{ amount }}) as amount_{{ reading.number }}
        , sum({{ amount }} * {{ amount }}) as squares_{{ reading.number }}
{% endfor %}
    from step.unit_totals
    group by cell
),

readings (reading, experiment) as (
    values {% for each in readings %}({{ each.number }}, {{ each.experiment }}){{ ", " if not loop.last }}{% endfor +%}
),

counted as (
    select
        reading, cell, entry_day as row_day
{% for what in ("filled", "empty", "amount", "squares") %}
        , case reading
    {% for reading in readings %}
            when {{ reading.number }} then {{ what }}_{{ reading.number }}
    {% endfor %}
        end as {{ what }}{{ "_rows" if what in ("filled", "empty") }}
{% endfor %}
    from by_cell
    inner join step.cells using (cell)
    inner join readings using (experiment)
)

select
    reading, cell, row_day, true as is_in_window, filled_rows + empty_rows as all_rows, empty_rows, 0 as duplicates,
    amount, squares
{% for span in ("day", "window") %}
    , filled_rows + empty_rows as {{ span }}_units
    , empty_rows as {{ span }}_units_empty
    , 0 as {{ span }}_units_duplicated
{% endfor %}
from counted
