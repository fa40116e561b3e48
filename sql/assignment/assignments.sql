-- One row per experiment and included unit, with its variant (`arm`), its time of entry and its cell.
{% import "macros.sql" as macros %}
with counted as (
    select cells.*, variant, arm, phase
    from step.cells as cells
    inner join step.cell_segments using (cell)
    where segment = 0
)

{% if plan.needs_no_join %}
select entries.*, cell, experiment, variant, arm, phase, days_in
{% else %}
select
    entries.unit_id, cell, cast(experiment as smallint) as experiment, cast(arm as tinyint) as arm,
    entered_at, entry_day{{ ", exposed_before_start_at" if plan.has_earlier_exposures }}
{% endif %}
from step.entries as entries
inner join counted using ({{ plan.cell_columns | join(", ") }})
{{ macros.in_range(plan, "unit_id", "where") }}
{{ "order by unit_id" if plan.has_keys and not plan.needs_no_join }}
