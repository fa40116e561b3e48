-- One row per row of source_events, which it stands for, with a number in place of the id.
-- Ids are joined on their hashes and compared afterwards, which is quicker. An event whose id has a unit's hash but
-- differs from its id gets no key, and is dropped. So is one that lies outside all of its unit's windows.
{% import "macros.sql" as macros %}
{% set reader = source.route.reader %}
{% set is_bounded = reader.table.time and not reader.dated and not source.route.link %}
with unit_keys as (
    select
        id,
        unit_key,
        {{ macros.plus("first_entered_at", source.since) }} as counts_from,
        {{ "null" if none in source.untils else macros.plus("last_entered_at", source.untils[0]) }} as counts_until
    from step.unit_keys
)

select
    case when events.join_id = unit_keys.id then unit_keys.unit_key end as join_id,
    events.* exclude (join_id)
from step.source_events_{{ source.name }} as events
inner join unit_keys on hash(events.join_id) = hash(unit_keys.id)
{% if is_bounded %}
where events.happened_at >= unit_keys.counts_from
    {% if none not in source.untils %}
    and events.happened_at < unit_keys.counts_until
    {% endif %}
{% endif %}
