-- One row per experiment and id whose events count: the unit that they go to, and when they start and stop counting.
{% import "parts.sql" as parts %}
{% set dated = feed.route.reader.dated %}
with units as (
    select
        id,
        {{ "person" if plan.numbered else "id" }} as person,
        experiment,
        cell,
        entered,
        {{ "cast(entry_day as bigint) * 86400000000" if dated else "entered" }} as counts_from,
        case experiment
        {% for trial in plan.trials %}
            when {{ trial.number }} then {{ (trial.last_day + 1) * 86400000000 if dated else trial.closes }}
        {% endfor %}
        end as counts_until
    from step.counted
    {% if plan.numbered %}
    inner join step.people using (id)
    {% endif %}
    where experiment in ({{ feed.experiments | literal }})
)

{% if feed.route.link %}
-- An id that is linked to several units goes to the one that entered first.
select {{ "linked.person" if plan.numbered else "links.other_id" }} as known_as, units.*
from ({{ parts.links(plan, feed.route) }}) as links
inner join units on links.id = units.id
{% if plan.numbered %}
inner join step.people as linked on links.other_id = linked.id
{% endif %}
where {{ parts.is_id(plan, "links.other_id") }}
qualify row_number() over (
    partition by units.experiment, links.other_id order by units.entered, cast(units.id as varchar)
) = 1
{% else %}
select person as known_as, * from units
{% endif %}
