-- One row per event that some metric picks, and experiment in which it falls near its unit's entry.
{% import "parts.sql" as parts %}
{% set feed = plan.measures.feeds[number] %}
{% set reader = feed.route.reader %}
{% set time = reader.table.time %}
{% set since, until = plan.reach(number) %}
{% set earliest, untils = plan.measures.extent(number) %}
with picked as (
    select
        {{ parts.id(plan, reader.table.unit) }} as id
{% if time %}
        , {{ parts.as_written(reader) if reader.dated else parts.instant(reader, since) }} as happened
{% endif %}
{{ parts.picks_and_values(feed) -}}
    from {{ reader.relation }}
{% if time %}
    where {{ time.sql }} >= {{ reader.bound(since) | literal }} and {{ time.sql }} < {{ reader.bound(until) | literal }}
{% endif %}
),

by_unit as (
{% if plan.numbered %}
    -- Ids are compared after the join and not in it, which is quicker. One that only shares a hash is known as nobody.
    select case when picked.id = people.id then people.person end as known_as, picked.*
    from picked
    inner join step.people as people on hash(picked.id) = hash(people.id)
{% else %}
    select picked.id as known_as, picked.*
    from picked
{% endif %}
    where
        ({{ numbered("pick_", feed.picks | length) | join(" or ") }})
        {{- parts.in_shard(shard, "picked.id") if not feed.route.link }}
{% if plan.numbered and time and not reader.dated and not feed.route.link %}
        and picked.happened >= people.first_entry + {{ earliest }}
    {% if none not in untils %}
        and picked.happened < people.last_entry + {{ untils[0] }}
    {% endif %}
{% endif %}
{% if plan.sorts_events %}
    -- In this order, the join and the sums that follow stay within the processor's cache.
    order by known_as
{% endif %}
)

select members.person, members.cell, members.counts_from, members.counts_until, by_unit.*
from by_unit
inner join step.members_{{ number }} as members
    on by_unit.known_as = members.known_as{{ parts.in_shard(shard, "members.id") }}
{% if time %}
    and happened >= {{ parts.moment(earliest) }}
    and happened < greatest({{ parts.moment(untils[0]) }}, {{ parts.moment(untils[-1]) }})
{% endif %}
