-- At most one row: counts that cannot be so many hits among so many units.
{% import "parts.sql" as parts %}
with counts as (
    select
        {{ reader.table.labels[experiment.variant] }} as variant,
        coalesce(cast({{ reader.table.units }} as double), 0) as units,
        coalesce(cast({{ reader.table.numbers[metric.value] }} as double), 0) as hits
    from {{ reader.relation }}
    where
        {{ parts.by_tonight(reader) }}
{% for where in (experiment.where, metric.where) if where %}
        and {{ reader.table.conditions[where] }}
{% endfor %}
)

select variant, units, hits
from counts
where hits > units or hits < 0 or hits <> floor(hits) or units <> floor(units)
order by variant, units, hits
limit 1
