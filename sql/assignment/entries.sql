-- One row per experiment and unit: when the unit entered, how many of its metric windows have closed, and its
-- attributes, which are what other tables say about it (a segment value, an exclusion or a trigger).
{% import "assignment/macros.sql" as assignment %}
{% set entries = [] %}
{% for query in plan.experiments %}
{% set _ = entries.append(query.trigger ~ ".triggered_at" if query.trigger else "first_exposures.entered_at") %}
{% endfor %}
with entered as (
    select
        unit_id, exposure_code, tied_variant, variants_seen, variants_seen_before,
{% if plan.has_earlier_exposures %}
        exposed_before_start_at,
{% endif %}
        {{ entries | per_experiment }} as entered_at
{% for name in plan.attributes %}
        , coalesce({{ name }}.attribute_value, '') as {{ name }}
{% endfor %}
    from step.first_exposures as first_exposures
{% for name, attribute in plan.attributes.items() %}
    {% if attribute.when == "ever" %}
    left join step.unit_attribute_{{ name }} as {{ name }}
        on unit_id = {{ name }}.attribute_of
    {% else %}
    left join step.timed_attribute_{{ name }} as {{ name }}
        on unit_id = {{ name }}.attribute_of and experiment = {{ name }}.attribute_in
    {% endif %}
{% endfor %}
{% if plan.experiments | selectattr("trigger") | list %}
    where
        {{ entries | per_experiment }}
        < {{ plan.experiments | map(attribute="closes_at") | map("literal") | per_experiment }}
{% endif %}
)

select
    *,
    cast(1 as tinyint) as weight,
    {{ assignment.entry_day_and_closed_windows(plan, "entered_at") }}
from entered
