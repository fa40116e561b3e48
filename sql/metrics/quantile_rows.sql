-- One row per amount that a quantile metric ranks, with its unit and the unit's cell.
{% import "parts.sql" as parts %}
{% set rows = quantile.rows %}
select {{ "row_number() over ()" if plan.direct else "person" }} as person, cell, value_{{ rows.value }} as amount
from step.{{ "counted" if plan.direct else "events_%d" % rows.feed }}
where
    {{ parts.counts(plan, rows) }}
    and value_{{ rows.value }} is not null
    and cell in (
        select cells.cell from step.cells as cells
        where
            cells.ripeness >= {{ plan.ripeness(quantile.ripe) }}
            and cells.experiment in ({{ plan.rankers(quantile) | literal }})
    )
