-- One row per day on which a source has rows.
{% import "macros.sql" as macros %}
with instants as (
    select {{ macros.instant(reader, since) }} as happened_at
    from {{ reader.table.relation }}
    where {{ macros.by_tonight(reader) }}
)

select distinct {{ macros.day(macros.shifted("happened_at", to_wall)) }} as row_day
from instants
order by row_day
