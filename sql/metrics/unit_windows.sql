-- One row per experiment and id whose events count: the unit that they go to, and when they start and stop counting.
{% import "macros.sql" as macros %}
{% set dated = source.route.reader.dated %}
{% set ends = plan.experiments | map(attribute="day_after" if dated else "closes_at") | map("literal") %}
with units as (
    select
        {{ "join_id" if source.route.link else "unit_id as join_id" }},
        unit_id,
        experiment,
        cell,
        {{ "cast(entry_day as timestamp)" if dated else "entered_at" }} as counts_from,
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
