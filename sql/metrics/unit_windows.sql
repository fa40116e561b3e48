-- One row per experiment and id whose events count: the unit that they go to, and when they start and stop counting.
{% import "macros.sql" as macros %}
{% import "tuning/shards.sql" as shards %}
{% set dated = source.route.reader.dated %}
{% set ends = plan.experiments | map(attribute="day_after" if dated else "closes_at") | map("literal") %}
with units as (
    select
        unit_id,
        experiment,
        cell,
        entered_at,
        {{ "cast(entry_day as timestamp)" if dated else "entered_at" }} as counts_from,
        {{ ends | per_experiment }} as counts_until
    from step.{{ assignments }}
    where experiment in ({{ source.experiments | literal }})
),

{% if source.route.link %}
links as (
{{ macros.links(plan, source.route) }}
),

-- An id that is linked to several units goes to the one that entered first.
joinable as (
    select links.linked_id as join_id, units.*
    from links
    inner join units on links.unit_id = units.unit_id
    where {{ macros.is_id(plan, "links.linked_id") }}
    qualify row_number() over (
        partition by units.experiment, links.linked_id order by units.entered_at, cast(units.unit_id as varchar)
    ) = 1
)
{% else %}
joinable as (
    select unit_id as join_id, * from units
)
{% endif %}

select
    *
{% for offset, name in source.edges.items() if offset %}
    , {{ macros.plus("counts_from", offset) }} as {{ name }}
{% endfor %}
from joinable
{{ shards.where_in_shard(shard, "unit_id") }}
