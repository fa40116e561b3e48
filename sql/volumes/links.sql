-- One row per experiment and day of entry: the ids that a link table joins to its units, how many of those ids span
-- several variants, and how many units they have.
{% import "macros.sql" as macros %}
{% import "volumes/macros.sql" as volumes %}
with links as (
{{ macros.links(route) }}
),

pairs as (
    select distinct unit_id, linked_id
    from links
    where linked_id is not null
),

ids as (
    select experiment, min(entry_day) as entry_day, count(*) as units, min(arm) < max(arm) as in_several_variants
    from pairs
    inner join step.assignments using (unit_id)
    where experiment in ({{ experiments | literal }})
    group by experiment, linked_id
)

select
    experiment,
    entry_day,
    count(*) as ids,
    {{ volumes.count("in_several_variants") }} as ids_in_several_variants,
    cast(sum(units) as bigint) as units,
    max(units) as most_units
from ids
group by experiment, entry_day
