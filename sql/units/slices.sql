-- One row per cell of units that count, and cut: cut 0 takes all units together, and each segment is one more.
-- Past 20 values the rarest are grouped, and so is any that would single out one unit.
with arms (experiment, variant, arm, phase, first_day, day_after) as (
    values
    {% for arm in plan.arms %}
    ({{ arm | literal }}){{ "," if not loop.last }}
    {% endfor %}
),

cuts (cut) as (
    values (0){% for place in range(plan.segments) %}, ({{ place + 1 }}){% endfor %}

),

labelled as (
    select
        cell, experiment, arm, phase, entry_day, ripeness, cut, units,
        coalesce(nullif(case cut when 0 then ''
        {% for place in range(plan.segments) %}
            when {{ place + 1 }} then segment_{{ place }}
        {% endfor %}
        end, ''), '(none)') as shown
    from step.cells
    inner join arms using (experiment, variant)
    cross join cuts
    where entry_day >= first_day and entry_day < day_after and not listed and not torn
),

named as (
    select
        experiment, cut, shown,
        case
            when count(*) over (partition by experiment, cut) <= 20 then shown
            when
                row_number() over (partition by experiment, cut order by sum(units) desc, shown asc) <= 20
                and sum(units) > 1 then shown
            else '(other)'
        end as slice
    from labelled
    group by experiment, cut, shown
)

select cell, experiment, arm, cut, slice, phase, case when cut = 0 then entry_day else 0 end as cut_day, ripeness
from labelled
inner join named using (experiment, cut, shown)
