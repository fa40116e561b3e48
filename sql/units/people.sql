-- One row per id of a unit, or that a link may lead from: a number to stand for it, and its first and last entry.
{% import "parts.sql" as parts %}
with ids as (
    select id, entered from step.units
{% for feed in plan.measures.feeds if feed.route.link %}
    union all
    select other_id, null from ({{ parts.links(plan, feed.route) }}) as links
    where {{ parts.is_id(plan, "other_id") }}
{% endfor %}
),

spans as (
    select id, min(entered) as first_entry, max(entered) as last_entry
    from ids
    group by id
)

select *, cast(row_number() over () as integer) as person
from spans
