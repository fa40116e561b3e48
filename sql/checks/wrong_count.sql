-- At most one row: counts that cannot be so many hits among so many units.
{% import "parts.sql" as parts %}
with counts as (
    select
        {{ label }} as variant,
        coalesce(cast({{ reader.table.units | default(1, true) }} as double), 0) as units,
        coalesce(cast({{ hits }} as double), 0) as hits
    from {{ reader.relation }}
    where {{ parts.by_tonight(reader) }} and {{ where }}
)

select variant, units, hits
from counts
where hits > units or hits < 0 or hits <> floor(hits) or units <> floor(units)
order by variant, units, hits
limit 1
