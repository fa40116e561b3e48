-- One row per day on which a source has rows.
{% import "parts.sql" as parts %}
with instants as (
    select {{ parts.instant(reader, since) }} as happened
    from {{ reader.table.relation }}
    where {{ parts.by_tonight(reader) }}
)

select distinct {{ parts.day(parts.shifted("happened", to_wall)) }} as row_day
from instants
order by row_day
