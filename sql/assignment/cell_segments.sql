-- One row per included cell and segment, with the cell's value of that segment. Arm 0 is the control.
-- Segment 0 is all units together, and is the only one that keeps the day of entry.
-- Values that differ only in letter case or Unicode normalisation are merged under their commonest spelling.
-- Values beyond the 20 commonest become '(other)', and so does any that is rare enough to identify a person.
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

spellings as (
    select experiment, segment, written, lower(nfc_normalize(written)) as folded, sum(units) as units
    from labelled
    group by experiment, segment, written
),

merged as (
    select
        *,
        first_value(written) over (partition by experiment, segment, folded order by units desc, written asc)
            as spelling,
        sum(units) over (partition by experiment, segment, folded) as holders,
        sum(units) over (partition by experiment, segment) as everyone
    from spellings
),

ranked as (
    select *, dense_rank() over (partition by experiment, segment order by holders desc, spelling asc) as place
    from merged
),

grouped as (
    select
        experiment, segment, written,
        case
            when holders < 20 and holders < everyone / 100 and spelling <> '(none)' then '(other)'
            when max(place) over (partition by experiment, segment) <= 20 then spelling
            when place <= 20 and holders > 1 then spelling
            else '(other)'
        end as segment_value
    from ranked
)

select
    cell, experiment, variant, arm, segment, segment_value, phase, closed_windows,
    case when segment = 0 then entry_day end as segment_day
from labelled
inner join grouped using (experiment, segment, written)
