-- One row per day of UTC: its first time, its rows, and for each clock how many of them are at its midnight.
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
