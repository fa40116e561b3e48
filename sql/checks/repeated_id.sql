-- At most one row: an id that occurs in several rows that meet one of `wheres`, where a unit should have one row.
-- With `label`, only an id whose rows disagree on that label is reported.
{% import "macros.sql" as macros %}
with ids as (
    select
        {{ reader.table.unit.sql }} as id{{ ", trim(%s) as label" % label if label }}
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
    where id is not null
    group by id
{% if label %}
    having min(nullif(label, '')) <> max(label)
{% endif %}
)

select {{ reader.table.id_of_key.format("counted.id") }} as repeated_id, counted.repeats
from counted
where counted.repeats > 1
order by repeated_id
limit 1
