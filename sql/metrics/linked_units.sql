-- One row per experiment and linked id, with its unit. An id that links to several units goes to the first to enter.
{% import "macros.sql" as macros %}
with links as (
{{ macros.links(link.route) }}
)

select
    links.linked_id as join_id, units.unit_id, units.experiment, units.cell, units.entered_at, units.entry_day
    {{- ", units.exposed_before_start_at" if plan.has_earlier_exposures }}
from links
inner join step.assignments as units on links.unit_id = units.unit_id
where links.linked_id is not null and units.experiment in ({{ link.experiments | literal }})
qualify row_number() over (
    partition by units.experiment, links.linked_id order by units.entered_at, {{ plan.id_of("units.unit_id") }}
) = 1
