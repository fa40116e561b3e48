-- One row per experiment and id whose events count: the unit that they go to, and when they start and stop counting.
{% import "parts.sql" as parts %}
{% set dated = feed.route.reader.dated %}
with units as (
    select
        *,
        {{ "cast(entry_day as bigint) * 86400000000" if dated else "entered" }} as counts_from,
        case experiment
        {% for trial in plan.trials %}
            when {{ trial.number }} then {{ trial.closes_on_wall if dated else trial.closes }}
        {% endfor %}
        end as counts_until
    from step.units
    {% if feed.experiments | length < plan.trials | length %}
    where experiment in ({{ feed.experiments | literal }})
    {% endif %}
)

{% if feed.route.link %}
-- An id that is linked to several units goes to the one that entered first.
select {{ "others.person" if plan.numbered else "links.other_id" }} as known_as, units.*
from ({{ parts.links(plan, feed.route) }}) as links
{% if plan.numbered %}
inner join step.people as others on links.other_id = others.id
inner join step.people as people on links.id = people.id
{% endif %}
inner join units on {{ "people.person" if plan.numbered else "links.id" }} = units.person
where exists (
    select 1 from step.slices as slices
    where {% for column in plan.cell %}{{ " and " if not loop.first }}slices.{{ column }} = units.{{ column }}{% endfor %}

)
qualify row_number() over (
    partition by units.experiment, links.other_id order by units.entered, cast(links.id as varchar)
) = 1
{% else %}
select person as known_as, * from units
{% endif %}
