-- One row per control unit and deal (an independent hashing of all units): the unit's bucket and its metrics.
{% import "audit/hashing.sql" as hashing %}
{% set columns = [] %}
{% for metric, planned in query.metrics.items() %}
{% for column in planned.values %}
{% set _ = columns.append(quoted(query.columns[metric][column])) %}
{% endfor %}
{% endfor %}
with control as (
    select {{ (["phase"] + columns) | join(", ") }}, {{ hashing.unit_id(plan, ["phase"] + columns) }} as hashed_id
    from step.unit_metrics
    where arm = 0
)

select control.*, {{ hashing.bucket(audit, "hashed_id") }} as bucket
from control
cross join {{ hashing.deals(audit) }}
