-- One row per row of a source that holds both variants and metrics: counts, or data with one row a unit.
-- `weight` is the number of units that the row stands for.
{% import "macros.sql" as macros %}
{% import "assignment/macros.sql" as assignment %}
{% set source = plan.metrics.sources[0] %}
select
{{ assignment.exposure_columns(plan, source.route.reader) -}}
{{ macros.columns(source.columns) -}}
from {{ source.route.reader.relation }}
where {{ assignment.is_exposure(plan, source.route.reader) }}
