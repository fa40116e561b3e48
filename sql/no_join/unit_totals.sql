-- One row per experiment and row of its source that counts: each metric's total for the units that it stands for.
{% import "macros.sql" as macros %}
select
    unit_id, cell, weight
{{ macros.columns(plan.metrics.sources[0].totals) -}}
from step.assignments
