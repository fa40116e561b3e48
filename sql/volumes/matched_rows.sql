-- One row per event and deciding metric's filter that matches it, with the time of the same id's previous event.
-- One sort serves all experiments. It reveals duplicates, and lets later steps count units by their first events,
-- which avoids a count(distinct unit_id) for each experiment, day and segment.
{% import "macros.sql" as macros %}
{% import "volumes/macros.sql" as volumes %}
{% set reader = scan.source.route.reader %}
{% set time = reader.table.time %}
{% set by_id = "over (partition by filter_number, id_hash order by happened_at, value_hash)" %}
with events as (
    select
        join_id,
        {{ "happened_at" if time else literal(scan.since) ~ " as happened_at" }}
{% for filter in scan.filters %}
        , {{ scan.source.column(filter.condition) }} as meets_{{ loop.index0 }}
    {% if filter.value %}
        , {{ scan.source.column(filter.value) }} as value_{{ loop.index0 }}
    {% endif %}
{% endfor %}
    from step.source_events_{{ scan.source.name }}
    where
        join_id is not null {{ macros.in_range(plan, "join_id") if not scan.source.route.link }}
{% if time %}
        and happened_at >= {{ reader.as_happened(scan.since) | literal }}
        and happened_at < {{ reader.as_happened(scan.until) | literal }}
{% endif %}
),

filters (filter_number) as (
    values {% for _ in scan.filters %}({{ loop.index0 }}){{ ", " if not loop.last }}{% endfor +%}
),

matched as (
    select
        filter_number,
        {{ volumes.id_hash(plan, "join_id") }} as id_hash,
        happened_at,
        case filter_number
{% for filter in scan.filters %}
    {% if filter.value %}
        {% set value = "value_%d" % loop.index0 %}
            when {{ loop.index0 }} then case when {{ value }} is not null then hash({{ value }}) end
    {% else %}
            when {{ loop.index0 }} then hash(0)
    {% endif %}
{% endfor %}
        end as value_hash,
        case filter_number
{% for filter in scan.filters %}
            when {{ loop.index0 }} then cast({{ "value_%d" % loop.index0 if filter.is_amount else "null" }} as double)
{% endfor %}
        end as amount
    from events
    cross join filters
    where
        case filter_number
{% for _ in scan.filters %}
            when {{ loop.index0 }} then meets_{{ loop.index0 }}
{% endfor %}
        end
),

neighboured as (
    select
        *,
        lag(happened_at) {{ by_id }} as previous_at,
        lead(happened_at) {{ by_id }} as next_at,
        lead(value_hash) {{ by_id }} as next_value_hash
    from matched
)

select
    filter_number,
    id_hash,
    epoch_us(happened_at) as happened_us,
    epoch_us(previous_at) as previous_us,
{% for name, column in (("row_day", "happened_at"), ("previous_day", "previous_at")) %}
    {{ macros.day(column if reader.dated else macros.shifted(column, to_wall)) }} as {{ name }},
{% endfor %}
    value_hash is null as is_empty,
    amount,
{% if reader.table.key %}
    -- A source with a key is already deduplicated, and rows with different keys are different events.
    false as is_repeated
{% else %}
    coalesce(next_at = happened_at and (next_value_hash is not distinct from value_hash), false) as is_repeated
{% endif %}
from neighboured
