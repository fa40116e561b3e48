-- One row per exposure: who saw which variant, and when. `weight` is the number of units that a row stands for.
{% import "assignment/macros.sql" as assignment %}
{% for reader in plan.exposures %}
{% if not loop.first %}
union all
{% endif %}
select
{{ assignment.exposure_columns(plan, reader) -}}
{# A duplicate exposure cannot change a unit's entry, so exposures are deduplicated only if `updated` is set. #}
from {{ reader.relation if reader.table.updated else reader.table.relation }}
where {{ assignment.is_exposure(plan, reader) }}
{% endfor %}
