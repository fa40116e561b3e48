-- At most one row: an id that stands in several rows of a source that should have one row a unit and `where`.
{% import "macros.sql" as macros %}
with ids as (
    select
        {{ macros.id(plan, reader.table.unit) }} as id{{ ", trim(%s) as label" % label if label }}
{% for where in wheres %}
        , {{ where }} as meets_{{ loop.index }}
{% endfor %}
    from {{ reader.relation }}
    where {{ macros.by_tonight(reader) }} and ({{ wheres | join(" or ") }})
),

counted as (
    select
        id,
        greatest(0{% for _ in wheres %}, count(*) filter (where meets_{{ loop.index }}){% endfor %}) as repeats
    from ids
    where {{ macros.is_id(plan, "id") }}
    group by id
{% if label %}
    having min(nullif(label, '')) <> max(label)
{% endif %}
)

select id, repeats
from counted
where repeats > 1
order by id
limit 1
