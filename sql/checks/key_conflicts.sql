-- One row per day and set of columns, with the number of keys whose tied duplicates disagree in exactly those columns.
{% import "macros.sql" as macros %}
{% set table = reader.table %}
{% set flags = [] %}
with by_key as (
    select
        {{ macros.day("min(%s)" % macros.as_written(reader)) if table.time else "cast(null as date)" }} as row_day
{% for column in table.columns | map("name") %}
    {% set _ = flags.append("differs_%d" % loop.index) %}
        , coalesce(min({{ column }}) <> max({{ column }}), false)
        or count({{ column }}) not in (0, count(*)) as differs_{{ loop.index }}
{% endfor %}
    from step.tied_duplicates_{{ reader.slug }}
    where {{ table.key.sql }} is not null
    group by {{ plan.duplicates_agree_in(reader) | join(", ") }}
)

select row_day, count(*) as all_keys, {{ flags | join(", ") }}
from by_key
where {{ flags | join(" or ") }}
group by row_day, {{ flags | join(", ") }}
