-- One row: whether a table of counts holds subtotal rows, judged by their labels and by their numbers.
-- By label: the rows labelled "total" or the like add up to a whole multiple of the other rows.
-- By numbers: the largest row of a variant and day divides the sum of its rows exactly, in units and hits alike,
-- in every variant and on most days.
{% import "macros.sql" as macros %}
{% set pattern = "(^|[^a-z])((sub|grand)?totals?|totale|totaal|all|overall|sum|summe|gesamt)([^a-z]|$)" %}
with counts as (
    select
        {{ variant }} as variant,
        {{ macros.as_written(reader) if reader.table.time else "0" }} as period,
        cast({{ reader.table.units }} as double) as units,
        cast({{ hits }} as double) as hits,
        false{% for label in labels %} or regexp_matches(lower({{ label }}), '{{ pattern }}'){% endfor +%}
            as is_named
    from {{ reader.table.relation }}
    where {{ macros.by_tonight(reader) }} and {{ where }} and {{ reader.table.units }} > 0
),

by_name as (
    select
        count_if(is_named) as named_rows,
        count(*) as all_rows,
        sum(case when is_named then units end) as named_units,
        sum(case when is_named then hits end) as named_hits,
        sum(units) - sum(case when is_named then units end) as other_units,
        sum(hits) - sum(case when is_named then hits end) as other_hits
    from counts
),

sized as (
    select *, max(units) over (partition by variant, period) as most_units from counts
),

periods as (
    select
        variant,
        count(*) as all_rows,
        count_if(units = most_units) as largest_rows,
        min(hits / units) < max(hits / units) as rates_differ,
        max(units) as most_units,
        max(hits) as most_hits,
        sum(units) as units,
        sum(hits) as hits
    from sized
    group by variant, period
),

variants as (
    select
        avg(cast(
            all_rows > 2 and largest_rows = 1 and units % most_units = 0 and hits * most_units = most_hits * units
            as integer
        )) as share_with_total,
        max(cast(rates_differ as integer)) as rates_differ,
        sum(most_hits) as hits
    from periods
    group by variant
)

select
    (
        select
            all_rows > named_rows + 2 and named_units % nullif(other_units, 0) = 0
            and named_hits * other_units = other_hits * named_units
        from by_name
    ) as by_name,
    -- If all rows have the same rate, their hits add up whenever their units do, which is no evidence of a subtotal.
    count(*) > 1 and min(share_with_total) > 0.5 and max(rates_differ) = 1 and sum(hits) >= 20 as by_numbers
from variants
