-- One row per event and filter of a deciding metric that matches it, with the time of that id's row before it.
-- One sort serves all experiments. It shows the duplicates, and lets later steps count units by their first rows,
-- where count(distinct unit_id) would have to be worked out for each experiment, day and segment.
{% import "macros.sql" as macros %}
{% import "volumes/macros.sql" as volumes %}
{% import "tuning/shards.sql" as shards %}
{% set reader = scan.source.route.reader %}
{% set time = reader.table.time %}
{% set by_id = "over (partition by filter_number, id_hash order by happened_at, value_hash)" %}
with events as (
    select
        {{ macros.id(plan, reader.table.unit) }} as join_id,
{% if time %}
        {{ macros.as_written(reader) if reader.dated else macros.instant(reader, scan.since) }} as happened_at
{% else %}
        {{ scan.since | literal }} as happened_at
{% endif %}
{% for filter in scan.filters %}
        , {{ filter.condition }} as meets_{{ loop.index0 }}
    {% if filter.value %}
        , case when {{ filter.condition }} then {{ filter.value }} end as value_{{ loop.index0 }}
    {% endif %}
{% endfor %}
    from {{ reader.relation }}
{% if time %}
    where
        {{ time.sql }} >= {{ reader.bound(scan.since) | literal }}
        and {{ time.sql }} < {{ reader.bound(scan.until) | literal }}
{% endif %}
),

wanted as (
    select * from events
    where
        ({% for _ in scan.filters %}meets_{{ loop.index0 }}{{ " or " if not loop.last }}{% endfor %})
        and {{ macros.is_id(plan, "join_id") }}{{ shards.in_shard(shard, "join_id") if not scan.source.route.link }}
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
        end as value_hash
    from wanted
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
{% if reader.table.key %}
    -- Rows that repeat a key are gone, and those with different keys are different events.
    false as is_repeated
{% else %}
    coalesce(next_at = happened_at and (next_value_hash is not distinct from value_hash), false) as is_repeated
{% endif %}
from neighboured
