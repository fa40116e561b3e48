-- One row per cell whose units count, and segment. Segment 0 is all units together, and is kept by day of entry.
-- Arm 0 is the control. Past 20 values the rarest are grouped, and so is any that would single out one unit.
with arms (experiment, variant_code, variant, arm, phase, first_day, day_after) as (
    values
    {% for arm in plan.arms %}
    ({{ arm | literal }}){{ "," if not loop.last }}
    {% endfor %}
),

segments (segment) as (
    values (0){% for _ in plan.segments %}, ({{ loop.index }}){% endfor +%}
),

labelled as (
    select
        cell, experiment, variant, arm, phase, entry_day, closed_windows, segment, units,
        coalesce(nullif(case segment
            when 0 then ''
        {% for segment in plan.segments %}
            when {{ loop.index }} then {{ segment.name }}
        {% endfor %}
        end, ''), '(none)') as written
    from step.cells
    inner join arms using (experiment, variant_code)
    cross join segments
    where entry_day >= first_day and entry_day < day_after and not is_listed and not several_variants
),

grouped as (
    select
        experiment, segment, written,
        case
            when count(*) over (partition by experiment, segment) <= 20 then written
            when
                row_number() over (partition by experiment, segment order by sum(units) desc, written asc) <= 20
                and sum(units) > 1 then written
            else '(other)'
        end as segment_value
    from labelled
    group by experiment, segment, written
)

select
    cell, experiment, variant, arm, segment, segment_value, phase, closed_windows,
    case when segment = 0 then entry_day end as segment_day
from labelled
inner join grouped using (experiment, segment, written)
