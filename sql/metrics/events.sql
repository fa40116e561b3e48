-- One row per event that some metric picks, and experiment in which it falls near its unit's entry.
{% import "parts.sql" as parts %}
{% set feed = plan.measures.feeds[number] %}
{% set reader = feed.route.reader %}
{% set time = reader.table.time %}
{% set since, until = plan.reach(number) %}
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

-- In order of unit, the join and the sums that follow stay within the processor's cache.
by_unit as (
    select {{ "people.person" if plan.numbered else "picked.id" }} as known_as, picked.*
    from picked
{% if plan.numbered %}
    inner join step.people as people using (id)
{% endif %}
    where {{ numbered("pick_", feed.picks | length) | join(" or ") }}
    order by known_as
)

select members.person, members.cell, members.counts_from, members.counts_until, by_unit.*
from by_unit
inner join step.members_{{ number }} as members
    on by_unit.known_as = members.known_as
{% if time %}
{% set earliest, untils = plan.measures.extent(number) %}
    and happened >= {{ parts.moment(earliest) }}
    and happened < greatest({{ parts.moment(untils[0]) }}, {{ parts.moment(untils[-1]) }})
{% endif %}
