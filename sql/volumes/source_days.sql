-- One row per day on which a source has rows: how many, and how many meet each condition, in an experiment or not.
-- Without `since`, there is one row for the whole source. A row of counts is weighted by its units.
{% import "macros.sql" as macros %}
{% set table = reader.table %}
with source_rows as (
    select
{% if since and not reader.dated %}
        {{ macros.instant(reader, since) }} as happened_at,
{% elif since %}
        {{ table.time.sql }} as happened_at,
{% endif %}
        {{ "coalesce(cast(%s as bigint), 0)" % table.units if table.units else "1" }} as weight
{% for condition in conditions %}
        , {{ condition }} as meets_{{ loop.index }}
{% endfor %}
    from {{ table.relation }}
    where
        {{ macros.by_tonight(reader) }}
{% if since %}
        and {{ table.time.sql }} >= {{ reader.bound(since) | literal }}
{% endif %}
)

select
{% if since %}
    {{ macros.day("happened_at" if reader.dated else macros.shifted("happened_at", to_wall)) }} as row_day,
{% endif %}
    cast(coalesce(sum(weight), 0) as bigint) as all_rows
{% for _ in conditions %}
    , cast(coalesce(sum(case when meets_{{ loop.index }} then weight end), 0) as bigint) as matched_{{ loop.index }}
{% endfor %}
from source_rows
{% if since %}
group by 1
{% endif %}
