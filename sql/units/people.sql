-- One row per id of a unit, or that a link may lead from, with a number to stand for it.
{% import "parts.sql" as parts %}
with ids as (
    select id from step.units
{% for feed in plan.measures.feeds if feed.route.link %}
    union all
    select other_id from ({{ parts.links(plan, feed.route) }}) as links
    where other_id <> ''
{% endfor %}
),

distinct_ids as (
    select distinct id from ids
)

select id, row_number() over () as person
from distinct_ids
