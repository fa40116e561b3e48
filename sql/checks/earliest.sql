-- One row: a source's first time, as it is written, if it comes before an instant.
select epoch_us({% if reader.dated %}cast(min({{ reader.table.time.sql }}) as timestamp)
    {%- else %}min({{ reader.table.time.sql }}){% endif %}) as earliest
from {{ reader.table.relation }}
where {{ reader.table.time.sql }} < {{ reader.bound(since) | literal }}
