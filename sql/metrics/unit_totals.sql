-- One row per experiment and unit with events in any source, with its totals from all sources side by side.
{% import "macros.sql" as macros %}
{% set sources = plan.metrics.sources | selectattr("totals") | list %}
select
    unit_id, cell, cast(1 as tinyint) as weight
{% for source in sources %}
{% for total in source.totals %}
    , {{ total }}
{% endfor %}
{% endfor %}
{% for source in sources %}
{{ "from" if loop.first else "full join" }} step.source_totals_{{ source.name }}
{{- " using (unit_id, cell)" if not loop.first }}
{% else %}
from step.assignments
{{ macros.in_range(plan, "unit_id", "where") }}
{% endfor %}
