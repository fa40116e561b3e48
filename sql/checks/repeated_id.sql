-- At most one row: an id that stands in several rows of a source that should have one row a unit.
{% import "parts.sql" as parts %}
with ids as (
    select {{ parts.id(plan, reader.table.unit) }} as id{{ ", trim(%s) as label" % label if label }}
    from {{ reader.relation }}
    where {{ parts.by_tonight(reader) }} and {{ where or "true" }}
)

select id, count(*) as repeats
from ids
where {{ parts.is_id(plan, "id") }}
group by id
having {{ "min(nullif(label, '')) <> max(label)" if label else "count(*) > 1" }}
order by id
limit 1
