-- One row per experiment and unit: when it entered, how many of its metrics' windows have closed, and its attributes.
{% import "assignment/macros.sql" as assignment %}
select
    first_exposures.*,
    cast(1 as tinyint) as weight,
    {{ assignment.entry_day_and_closed_windows(plan, "entered_at") }}
{% for name in plan.attributes %}
    , coalesce({{ name }}.attribute_value, '') as {{ name }}
{% endfor %}
from step.first_exposures as first_exposures
{% for name in plan.attributes %}
left join step.unit_attribute_{{ name }} as {{ name }} on first_exposures.unit_id = {{ name }}.attribute_of
{% endfor %}
