-- One row per experiment and row of its source, which stands for `weight` units that saw one variant.
{% import "macros.sql" as macros %}
{% import "assignment/macros.sql" as assignment %}
{% set source = plan.metrics.sources[0] %}
select
    exposures.unit_id,
    {{ assignment.exposed_at(plan) }} as entered_at,
    codes.exposure_code,
    codes.variant_code as tied_variant,
    codes.variant_bit as variants_seen,
    0 as variants_seen_before,
    exposures.weight,
    {{ assignment.entry_day_and_closed_windows(plan, assignment.exposed_at(plan)) }}
{% for name, attribute in plan.attributes.items() %}
    , {{ "exposures." ~ name if attribute.is_in_exposure else "coalesce(%s.attribute_value, '')" % name }} as {{ name }}
{% endfor %}
{% for name in source.columns %}
    , exposures.{{ name }}
{% endfor %}
from {{ assignment.coded_exposures(plan) -}}
{% for name, attribute in plan.attributes.items() if not attribute.is_in_exposure %}
left join step.unit_attribute_{{ name }} as {{ name }} on exposures.unit_id = {{ name }}.attribute_of
{% endfor %}
where {{ assignment.exposed_at(plan) }} >= codes.opens_at
{% if source.route.reader.table.unit %}
    and exposures.unit_id is not null
{% endif %}
