-- The same rows as metrics/source_events.sql gives, read from an earlier stored scan in place of the source.
{% set reader = source.route.reader %}
{% set since, until = plan.reach(source) %}
with events as (
    select
        join_id
{% if reader.table.time %}
        , happened_at
{% endif %}
{% for name, sql in source.columns.items() %}
        , {{ stored.column(sql) }} as {{ name }}
{% endfor %}
    from step.source_events_{{ stored.name }}
)

select * from events
where
    ({{ "true" if source.reads_every_row else source.filters | join(" or ") }})
{% if reader.table.time %}
    and happened_at >= {{ reader.as_happened(since) | literal }}
    and happened_at < {{ reader.as_happened(until) | literal }}
{% endif %}
