-- One row: whether a source has rows, how many (up to `most`) fall on or after the last day that is needed, and how
-- many have no time. The storage's min/max statistics answer these without a full scan.
{% import "macros.sql" as macros %}
{% set table = reader.table %}
select
    exists(select 1 from {{ table.relation }}) as has_rows,
{% if table.time %}
    (
        select count(*) from (
            select 1 as late from {{ table.relation }}
            where
                {{ table.time.sql }} >= {{ reader.bound(last_day_begins) | literal }}
                and {{ macros.by_tonight(reader) }}
            limit {{ most }}  -- noqa: AM09
        ) as late_rows
    ) as latest_rows,
    (
        select count(*) from {{ table.relation }}
        where {{ table.time.sql }} is null
    ) as untimed
{% else %}
    0 as latest_rows,
    0 as untimed
{% endif %}
