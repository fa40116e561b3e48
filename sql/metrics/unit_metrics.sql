-- One row per unit, with a column for each metric. It is null while the unit's window for that metric is open.
-- A ratio is a variant's total numerator over its total denominator. A quantile ranks all of a variant's listed values.
{% import "macros.sql" as macros %}
with units as (
    select unit_id, cell, own.experiment, variant, own.arm, phase, entered_at, days_in
    from step.assignments
    inner join step.cells using (cell)
    inner join step.cell_segments as own using (cell)
    where own.experiment = {{ query.number }} and segment = 0
)
{% for name, metric in query.metrics.items() if metric.quantile %}

, {{ query.columns[name][""] }}_rows as (
    select unit_id, cell, list(amount) as amounts from step.quantile_rows_{{ metric.quantile.name }}
    group by unit_id, cell
)
{% endfor %}

select
    unit_id, variant, units.arm, units.phase, entered_at, 1 as weight
{% for name, metric in query.metrics.items() %}
{% if metric.quantile %}
    , {{ query.columns[name][""] }}_rows.amounts as {{ query.columns[name][""] | name }}
{% else %}
{{ macros.metric_columns(plan, metric, query.columns[name], {}) -}}
{% endif %}
{% endfor %}
from units
left join step.unit_totals using (unit_id, cell)
{% for name, metric in query.metrics.items() if metric.quantile %}
left join {{ query.columns[name][""] }}_rows using (unit_id, cell)
{% endfor %}
{{ macros.join_caps(plan, "units.experiment") -}}
