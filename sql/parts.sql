-- No rows: the phrases that several files share. Times are microseconds since 1970, and days are whole numbers.

{# An id in the one type that all of a plan's sources can be joined on. #}
{% macro id(plan, id) %}
{{ id.sql if plan.whole_ids or not id.whole else "cast(" ~ id.sql ~ " as varchar)" }}
{%- endmacro %}

{% macro is_id(plan, column) %}
{{ column }} {{ "is not null" if plan.whole_ids else "<> ''" }}
{%- endmacro %}

{# A further condition, where units are worked out in several shards. #}
{% macro in_shard(shard, column) %}
{{ " and hash(%s) %% %d = %d" % (column, shard.of, shard.number) if shard.of > 1 }}
{%- endmacro %}

{# A time moved to or from a zone's wall clock. #}
{% macro shifted(time, shift) %}
{% if shift.changes %}
{{ time }} + case
    {%- for since, offset in shift.changes %} when {{ time }} >= {{ since }} then {{ offset }}{% endfor %}
 else {{ shift.earliest }} end
{%- else %}
{{ time }}{% if shift.earliest %} + {{ shift.earliest }}{% endif %}
{% endif %}
{% endmacro %}

{% macro as_written(reader) %}
epoch_us({{ "cast(" ~ reader.table.time.sql ~ " as timestamp)" if reader.dated else reader.table.time.sql }})
{%- endmacro %}

{% macro instant(reader, since) %}
{{ shifted(as_written(reader), reader.to_instant(since)) }}
{%- endmacro %}

{% macro day(time) %}
cast(floor(({{ time }}) / 86400e6) as integer)
{%- endmacro %}

{# Rows after the as-of day do not exist yet. #}
{% macro by_tonight(reader) %}
{% if reader.table.time %}{{ reader.table.time.sql }} < {{ reader.bound(reader.horizon) | literal }}
{%- else %}true{% endif %}
{% endmacro %}

{# A link's rows, as the unit's id and the other id. #}
{% macro links(plan, route) %}
select
    {{ id(plan, route.link.table.ids[route.ids[0]]) }} as id,
    {{ id(plan, route.link.table.ids[route.ids[1]]) }} as other_id
from {{ route.link.relation }}
where {{ by_tonight(route.link) }}
{%- endmacro %}

{# What a feed's metrics need of a row, each after a comma. #}
{% macro picks_and_values(feed) %}
{% for pick in feed.picks %}
    , {{ pick | join(" and ") or "true" }} as pick_{{ loop.index0 }}
{% endfor %}
{% for pick, value in feed.values %}
    , case when {{ feed.picks[pick] | join(" and ") or "true" }} then cast({{ value }} as double) end
        as value_{{ loop.index0 }}
{% endfor %}
{% endmacro %}

{# A moment of a unit's own time line: so long from its entry, or with none the end of its experiment. #}
{% macro moment(offset) %}
{{ "counts_until" if offset is none else "counts_from + %d" % offset if offset else "counts_from" }}
{%- endmacro %}

{# Whether an event counts towards a total, or towards one step of a funnel. The join has held it to the widest span. #}
{% macro counts(plan, total, step=0) %}
pick_{{ total.picks[step] }}
{%- if plan.measures.feeds[total.feed].route.reader.table.time and not plan.direct %}
{% set since, untils = plan.measures.extent(total.feed) %}
{{ " and happened >= " ~ moment(total.since) if total.since != since -}}
{{ " and happened < " ~ moment(total.until) if untils != [total.until] -}}
{%- endif %}
{% endmacro %}

{# A unit's totals as the metrics take them, capped or made 0 or 1, each after a comma. #}
{% macro unit_values(plan) %}
{% for value in plan.measures.values %}
{% set total = "total_%d" % value.total %}
    {% if value.binary and not plan.counts %}
        , least({{ total }}, 1)
    {%- elif value.ceiling is not none %}
        , case when {{ total }} = 0 then 0 else least({{ total }}, ceiling_{{ value.ceiling }}.estimate) end
    {%- elif value.limit is not none %}
        , least({{ total }}, {{ value.limit | literal }})
    {%- else %}
        , {{ total }}
    {%- endif %} as x_{{ loop.index0 }}
{% endfor %}
{% endmacro %}

{# Without times, a unit enters as its experiment opens. #}
{% macro happened(plan) %}
{{ "coalesce(exposures.happened, kinds.opens)" if plan.has_untimed else "exposures.happened" }}
{%- endmacro %}

{# Ties an exposure to its kind in each experiment that it is part of. #}
{% macro same_kind(plan) %}
{{ happened(plan) }} < kinds.closes
{% for word in range(plan.words) %}
        and exposures.matches_{{ word }} = kinds.matches_{{ word }}
{% endfor %}
{% for _ in plan.labels %}
        and exposures.label_{{ loop.index0 }} is not distinct from kinds.label_{{ loop.index0 }}
{% endfor %}
{% endmacro %}

{# The columns of a cell that follow from the time of entry. #}
{% macro entry_day_and_ripeness(plan, time) %}
{{ day(shifted(time, plan.to_wall)) }} as entry_day,
    cast(0{% for deadline in plan.deadlines %} + cast({{ time }} <= {{ deadline }} as integer){% endfor %}
 as smallint) as ripeness
{%- endmacro %}
