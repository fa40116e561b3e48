-- One row: whether a source has rows, whether it has one on the as-of day, and how many have no time.
-- Files know their own times, so none of this reads them through.
{% import "parts.sql" as parts %}
{% set table = reader.table %}
select
    (select count(*) from (select 1 as found from {{ table.relation }} limit 1) as any_row) as has_rows,
{% if table.time %}
    (
        select count(*) from (
            select 1 as found from {{ table.relation }}
            where {{ table.time.sql }} >= {{ reader.bound(last_day_begins) | literal }} and {{ parts.by_tonight(reader) }}
            limit 1
        ) as any_row
    ) as is_fresh,
    (select count(*) from {{ table.relation }} where {{ table.time.sql }} is null) as untimed
{% else %}
    0 as is_fresh,
    0 as untimed
{% endif %}
