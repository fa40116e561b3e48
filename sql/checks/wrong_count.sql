-- At most one row: a row of counts whose hits are missing, negative, fractional or more than its units, or whose
-- units are fractional. Each of `tallies` has the SQL of a variant label, of a metric's hits and of its row filter.
{% import "macros.sql" as macros %}
{% macro of_tally(part) %}
case tally_number{% for tally in tallies %} when {{ loop.index0 }} then {{ tally[part] }}{% endfor %} end
{%- endmacro %}
with counts as (
    select
        tallies.tally_number,
        {{ of_tally(0) }} as variant,
        coalesce(cast({{ reader.table.units | default(1, true) }} as double), 0) as units,
        cast({{ of_tally(1) }} as double) as hits
    from {{ reader.relation }}
    cross join (
        values {% for _ in tallies %}({{ loop.index0 }}){{ ", " if not loop.last }}{% endfor %}

    ) as tallies (tally_number)
    where {{ macros.by_tonight(reader) }} and {{ of_tally(2) }}
)

select tally_number, variant, units, hits
from counts
where hits > units or hits < 0 or hits <> floor(hits) or units <> floor(units) or (hits is null and units > 0)
order by tally_number, variant, units, hits
limit 1
