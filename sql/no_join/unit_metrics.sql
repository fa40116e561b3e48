-- One row per included source row, with a column for each metric: its total over the row's `weight` units.
-- A ratio is a variant's total numerator over its total denominator. A quantile ranks all of a variant's values.
{% import "macros.sql" as macros %}
select
    unit_id, variant, units.arm, units.phase, entered_at, weight
{% for name, metric in query.metrics.items() %}
{% if metric.quantile %}
    , {{ metric.quantile.rows.value }} as {{ query.columns[name][""] | name }}
{% else %}
{{ macros.metric_columns(plan, metric, query.columns[name], plan.metrics.sources[0].totals) -}}
{% endif %}
{% endfor %}
from step.assignments as units
{{ macros.join_caps(plan, "units.experiment") -}}
where units.experiment = {{ query.number }}
