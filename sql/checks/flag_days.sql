-- One row per flag, variant and day of the project's calendar, with its exposures.
{% import "macros.sql" as macros %}
{% set table = reader.table %}
with exposures as (
    select
        {{ label }} as flag,
        {{ variant }} as variant,
        {{ table.units or 1 }} as weight,
        {% if not table.time %}cast(null as timestamp){% elif reader.dated %}{{ macros.as_written(reader) }}
        {%- else %}{{ macros.instant(reader, since) }}{% endif %} as happened_at
    from {{ table.relation }}
    where
        {{ where }}
        and {{ macros.by_tonight(reader) }}
        {% if table.unit %}
        and {{ table.unit.sql }} is not null
        {% endif %}
),

dated as (
    select flag, variant, weight, {{ macros.day(macros.shifted("happened_at", to_wall)) }} as exposed_on
    from exposures
    where flag is not null and variant is not null
)

select flag, variant, exposed_on, sum(weight) as exposures
from dated
group by flag, variant, exposed_on
