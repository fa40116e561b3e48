-- One row per experiment and id that a link leads to a unit. Of several units, the first to enter gets it.
{% import "macros.sql" as macros %}
with links as (
{{ macros.links(plan, link.route) }}
)

select links.linked_id as join_id, units.unit_id, units.experiment, units.cell, units.entered_at, units.entry_day
from links
inner join step.assignments as units on links.unit_id = units.unit_id
where {{ macros.is_id(plan, "links.linked_id") }} and units.experiment in ({{ link.experiments | literal }})
qualify row_number() over (
    partition by units.experiment, links.linked_id order by units.entered_at, cast(units.unit_id as varchar)
) = 1
