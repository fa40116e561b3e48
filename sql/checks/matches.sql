-- One row: whether any id of a source is a unit of the experiment.
{% import "parts.sql" as parts %}
{% set reader = plan.measures.feeds[number].route.reader %}
with ids as (
    select {{ parts.id(plan, reader.table.unit) }} as id from {{ reader.table.relation }}
)

select exists(
    select 1 from ids
{% if plan.numbered %}
    inner join step.people as people on ids.id = people.id
{% endif %}
    inner join step.members_{{ number }} as members
        on {{ "people.person" if plan.numbered else "ids.id" }} = members.known_as
    where members.experiment = {{ trial.number }}
) as any_match
