-- One row per experiment and included source row, with each metric's total over the row's `weight` units.
{% import "macros.sql" as macros %}
select
    unit_id, cell, weight
{{ macros.columns(plan.metrics.sources[0].totals) -}}
from step.assignments
