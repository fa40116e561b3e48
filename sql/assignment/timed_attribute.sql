{% if attribute.when == "by exposure" %}
-- One row per experiment and unit: the segment's latest value at or before the unit's first exposure.
{% else %}
-- One row per experiment and unit that met a trigger: the first time it did so, at or after its first exposure.
{% endif %}
{% import "macros.sql" as macros %}
{% set reader = attribute.route.reader %}
{% set instant = macros.instant(reader, plan.origin) %}
{# A date has no time of day, so a row on the day of exposure counts as coming after the exposure. #}
{% set is_after = "happened_at + interval '1 day' > entered_at" if reader.dated else "happened_at >= entered_at" %}
with attributes as (
    select
        {{ reader.table.unit.sql }} as {{ "linked_id" if attribute.route.link else "unit_id" }},
        {{ instant }} as happened_at,
        {{ "nullif(trim(%s), '')" % attribute.label if attribute.label else "'triggered'" }} as attribute_value
    from {{ reader.relation }}
    where {{ macros.by_tonight(reader) }} and {{ attribute.condition or "true" }}
    {{ macros.in_range(plan, reader.table.unit.sql) if not attribute.route.link }}
)
{% if attribute.route.link %}

, links as (
{{ macros.links(attribute.route) }}
)
{% endif %}

select
    unit_id as attribute_of,
    experiment as attribute_in,
{% if attribute.when == "by exposure" %}
    (max({ 'happened_at': happened_at, 'written': attribute_value })).written as attribute_value
{% else %}
    min(attribute_value) as attribute_value,
    min(greatest(happened_at, entered_at)) as triggered_at
{% endif %}
from attributes
{% if attribute.route.link %}
inner join links using (linked_id)
{% endif %}
inner join step.first_exposures using (unit_id)
where
    experiment in ({{ plan.experiments_of(name) | literal }}) and attribute_value is not null
{% if attribute.when == "from exposure" %}
    and {{ is_after }}
{% else %}
    and happened_at {{ "+ interval '1 day' " if reader.dated }}<= entered_at
{% endif %}
group by unit_id, experiment
