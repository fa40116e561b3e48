-- One row per cell. A cell is a group of units with the same experiment, variant, day of entry, segment values,
-- number of closed metric windows and reasons for exclusion, so later steps can treat its units alike.
{% set keys = plan.cell_columns | join(", ") %}
{% set listings = [] %}
{% for query in plan.experiments %}
{% set listed = (query.listed_by | join(" <> '' or ")) ~ " <> ''" if query.listed_by else "false" %}
{% set outside_slice = " or (%s) is not true" % query.filters | join(" and ") if query.filters else "" %}
{% set _ = listings.append(listed ~ outside_slice) %}
{% endfor %}
with counted as (
    select
        {{ keys }},
        sum(weight) as units
    from step.entries
    group by {{ keys }}
)

select
    cast(row_number() over () as integer) as cell,
    counted.*,
    experiment,
    variant_code,
    date_diff('day', entry_day, {{ plan.experiments | map(attribute="last_day") | map("literal") | per_experiment }})
    + 5e-1 as days_in,
    tied_variant > variant_code as several_variants,
    {{ listings | per_experiment }} as is_listed
{% for segment in plan.segments %}
    , {{ segment.values | per_experiment }} as {{ segment.name }}
{% endfor %}
from counted
inner join step.exposure_codes using (exposure_code)
where units > 0
