-- One row per id that was exposed, or that a link may lead from, with a number to stand for it.
{% import "parts.sql" as parts %}
with ids as (
    select id from step.exposures
    where {% for word in range(plan.words) %}{{ " or " if word }}matches_{{ word }} > 0{% endfor %}

{% for feed in plan.measures.feeds if feed.route.link %}
    union all
    select other_id from ({{ parts.links(plan, feed.route) }}) as links
{% endfor %}
),

distinct_ids as (
    select distinct id from ids
)

select id, row_number() over () as person
from distinct_ids
where id <> ''
