-- One row per UTC day: its first time, its row count, and for each time zone how many rows are at midnight.
with times as (
    select epoch_us({{ asked.time }}) as microseconds
    from {{ asked.relation }}
    where {{ asked.time }} {{ ">= " ~ literal(asked.since) if asked.since else "is not null" }}
)

select
    min(microseconds) as first_time,
    count(*) as all_rows
    {% for marks in asked.marks %}
    , count_if(microseconds % 86400000000 in ({{ marks | literal }})) as midnights_{{ loop.index }}
    {% endfor %}
from times
where microseconds is not null
group by microseconds // 86400000000
