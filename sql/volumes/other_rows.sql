-- One row per variant and phase: the sum, and the sum of squares, of each unit's number of events since entry that
-- are in the primary's source but do not match `condition`.
{% import "macros.sql" as macros %}
{% set reader = reading.reader %}
with others as (
    select
        {{ reader.table.unit.sql }} as join_id,
        {{ macros.as_written(reader) if reader.dated else macros.instant(reader, plan.origin) }} as happened_at
    from {{ reader.relation }}
    where {{ reader.table.time.sql }} >= {{ reader.bound(since) | literal }} and not coalesce({{ condition }}, false)
),

by_unit as (
    select cell, count(*) as unit_rows
    from others
    inner join step.unit_windows_{{ reading.source.name }} using (join_id)
    where experiment = {{ reading.experiment }} and happened_at >= counts_from and happened_at < counts_until
    group by cell, unit_id
)

select arm, phase, cast(sum(unit_rows) as double) as all_rows, sum(cast(unit_rows as double) * unit_rows) as squares
from by_unit
inner join step.cell_segments using (cell)
where segment = 0
group by arm, phase
