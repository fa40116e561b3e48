-- One row: a source's earliest time in epoch microseconds, with no zone applied. It is null if not before `since`.
select epoch_us({% if reader.dated %}cast(min({{ reader.table.time.sql }}) as timestamp)
    {%- else %}min({{ reader.table.time.sql }}){% endif %}) as earliest
from {{ reader.table.relation }}
where {{ reader.table.time.sql }} < {{ reader.bound(since) | literal }}
