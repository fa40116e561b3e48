-- One row per quiet experiment that has a unit among a source's ids.
{% import "parts.sql" as parts %}
{% set reader = plan.measures.feeds[number].route.reader %}
with ids as (
    select {{ parts.id(plan, reader.table.unit) }} as id from {{ reader.table.relation }}
),

known as (
    select {{ "person" if plan.numbered else "id" }} as known_as
    from ids
{% if plan.numbered %}
    inner join step.people using (id)
{% endif %}
)

select distinct experiment
from step.members_{{ number }}
where experiment in ({{ quiet | literal }}) and known_as in (select known.known_as from known)
