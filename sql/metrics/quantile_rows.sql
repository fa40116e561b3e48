-- One row per amount that a quantile metric ranks, with its unit and the unit's cell.
{% import "parts.sql" as parts %}
{% set rows = quantile.rows %}
select
    {{ "row_number() over ()" if plan.direct else "person" }} as person,
    {{ plan.cell | join(", ") }},
    value_{{ rows.value }} as amount
from step.units
{% if not plan.direct %}
inner join step.events_{{ rows.feed }} using (person, kind)
{% endif %}
where
    {{ parts.counts(plan, rows) }}
    and value_{{ rows.value }} is not null
    and ripeness >= {{ plan.ripeness(quantile.ripe) }}
    and experiment in ({{ plan.rankers(quantile) | literal }})
