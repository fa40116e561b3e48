-- One row per experiment and id in the events: the unit that the id belongs to, and the edges of its metric windows.
{% import "macros.sql" as macros %}
{% set dated = source.route.reader.dated %}
{% set ends = plan.counts_until(source.route.reader) | map("literal") %}
with units as (
    select
        {{ "join_id" if source.route.link else "unit_id as join_id" }},
        unit_id,
        experiment,
        cell,
        {{ "cast(entry_day as timestamp)" if dated else "entered_at" }} as counts_from,
{% if plan.has_earlier_exposures %}
    {% set first = "exposed_before_start_at" %}
    {% set first = "cast(%s as timestamp)" % macros.day(macros.shifted(first, plan.to_wall)) if dated else first %}
        -- After a restart, the pre-period ends at the first exposure ever, since a variant may affect later rows.
        coalesce({{ first }}, {{ "cast(entry_day as timestamp)" if dated else "entered_at" }}) as past_until,
{% endif %}
        {{ ends | per_experiment }} as counts_until
    from step.{{ plan.units_of(source) }}
    where experiment in ({{ source.experiments | literal }}) {{ macros.in_range(plan, "unit_id") }}
)

select
    *
{% for offset, name in source.edges.items() if offset %}
    , {{ macros.plus("counts_from", offset) }} as {{ name }}
{% endfor %}
from units
