-- One row per event that some metric's filter matches, on the days that any window can reach.
{% import "macros.sql" as macros %}
{% set reader = source.route.reader %}
{% set time = reader.table.time %}
{% set since, until = plan.reach(source) %}
with events as (
    select
        {{ reader.table.unit.sql }} as join_id
{% if time %}
        , {{ macros.as_written(reader) if reader.dated else macros.instant(reader, since) }} as happened_at
{% endif %}
{% for name, sql in source.columns.items() %}
        , {{ sql }} as {{ name }}
{% endfor %}
    from {{ reader.relation }}
{% if time %}
    where {{ time.sql }} >= {{ reader.bound(since) | literal }} and {{ time.sql }} < {{ reader.bound(until) | literal }}
{% endif %}
)

select * from events
where {{ "true" if source.reads_every_row else source.filters | join(" or ") }}
