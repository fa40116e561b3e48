-- One row per experiment and row of its source, which stands for `weight` units.
{% import "parts.sql" as parts %}
{% set feed = plan.measures.feeds[0] %}
select
    exposures.id,
    exposures.weight,
    kinds.kind,
    {{ parts.entry_day_and_ripeness(plan, parts.happened(plan)) }}
{% for trait in plan.traits %}
{% set name = "trait_%d" % loop.index0 %}
    , {{ "exposures." ~ name if trait.inline else "coalesce(%s.said, '')" % name }} as {{ name }}
{% endfor %}
{% for _ in feed.picks %}
    , exposures.pick_{{ loop.index0 }}
{% endfor %}
{% for _ in feed.values %}
    , exposures.value_{{ loop.index0 }}
{% endfor %}
from step.exposures as exposures
inner join step.kinds as kinds
    on {{ parts.same_kind(plan) -}}
{% for trait in plan.traits %}
{% if not trait.inline %}
left join step.trait_{{ loop.index0 }} as trait_{{ loop.index0 }} on exposures.id = trait_{{ loop.index0 }}.trait_of
{% endif %}
{% endfor %}
where {{ parts.happened(plan) }} >= kinds.opens
{% if feed.route.reader.table.unit %}
    and {{ parts.is_id(plan, "exposures.id") }}
{% endif %}
