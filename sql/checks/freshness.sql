-- One row: whether a source has rows, whether it has one as late as is needed, and how many have no time.
-- Files know their own times, so none of this reads them through.
{% import "macros.sql" as macros %}
{% set table = reader.table %}
select
    exists(select 1 from {{ table.relation }}) as has_rows,
{% if table.time %}
    exists(
        select 1 from {{ table.relation }}
        where
            {{ table.time.sql }} >= {{ reader.bound(last_day_begins) | literal }}
            and {{ macros.by_tonight(reader) }}
    ) as is_fresh,
    (
        select count(*) from {{ table.relation }}
        where {{ table.time.sql }} is null
    ) as untimed
{% else %}
    false as is_fresh,
    0 as untimed
{% endif %}
