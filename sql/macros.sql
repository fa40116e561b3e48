-- Macros that several steps share. Times are timestamps in UTC, and days are dates in the project's time zone.
{% import "metrics/unit_value.sql" as unit_value %}

{# Limits a step to the current range of unit keys, if there is one. `before` is the condition's leading keyword. #}
{% macro in_range(plan, key, before="and") %}
{{ "%s %s >= %d and %s < %d" % (before, key, plan.key_range.start, key, plan.key_range.stop) if plan.key_range }}
{%- endmacro %}

{% macro plus(time, span) %}
{{ time }}{% if span %} {{ "-" if span.days < 0 else "+" }} {{ span | abs | literal }}{% endif %}
{% endmacro %}

{# Converts a time between UTC and a time zone, with the offsets of a `clock.Shift`. #}
{% macro shifted(time, shift) %}
{% if shift.changes %}
{{ time }} + case
    {%- for since, offset in shift.changes %} when {{ time }} >= {{ since | literal }} then {{ offset | literal }}
    {%- endfor %} else {{ shift.earliest | literal }} end
{%- else %}
{{ plus(time, shift.earliest) }}
{%- endif %}
{% endmacro %}

{# Gives a row's time as a timestamp without a zone. A timestamptz goes through its epoch, since a cast is slow. #}
{% macro as_written(reader) %}
{% set time = reader.table.time %}
{{ ("make_timestamp(epoch_us(%s))" if time.kind == "instant" else "cast(%s as timestamp)") % time.sql }}
{%- endmacro %}

{# Gives a row's time in UTC. The zone's offsets are right from `since` on. #}
{% macro instant(reader, since) %}
{{ shifted(as_written(reader), reader.to_instant(since)) }}
{%- endmacro %}

{% macro day(time) %}
cast({{ time }} as date)
{%- endmacro %}

{# Keeps only the rows up to the end of the as-of day, so that a rerun of a night sees what that night saw. #}
{% macro by_tonight(reader) %}
{% if reader.table.time %}{{ reader.table.time.sql }} < {{ reader.bound(reader.as_of_end) | literal }}
{%- else %}true{% endif %}
{% endmacro %}

{# Selects the pairs in a link table: the unit's id, and the id that the other source uses. #}
{% macro links(route) %}
    select
        {{ route.link.table.ids[route.ids[0]].sql }} as unit_id,
        {{ route.link.table.ids[route.ids[1]].sql }} as linked_id
    from {{ route.link.relation }}
    where {{ by_tonight(route.link) }}
{%- endmacro %}

{# Appends a column to a select for each name and expression. #}
{% macro columns(named) %}
{% for name, sql in named.items() %}
    , {{ sql }} as {{ name }}
{% endfor %}
{% endmacro %}

{% macro join_caps(plan, experiment) %}
{% for cap in plan.metrics.caps %}
left join step.percentiles_{{ cap.name }} as {{ cap.name }} on {{ experiment }} = {{ cap.name }}.experiment
{% endfor %}
{% endmacro %}

{# Writes one metric's columns of unit_metrics. `totals` has the SQL of each total that is not a column already. #}
{% macro metric_columns(plan, metric, names, totals) %}
{% set values = {} %}
{% for column, value in metric.values.items() %}
{% set _ = values.update({names[column]: unit_value.of_total(value, totals.get(value.total, value.total))}) %}
{% endfor %}
{% if "denominator" in names %}
{% set _ = values.update({names[""]: "%s / nullif(%s, 0)" % (values[names.value], values[names.denominator])}) %}
{% endif %}
{% for name, sql in values.items() %}
    , {{ if_window_closed(plan, metric, sql) }}
        as {{ name | name }}
{% endfor %}
{% endmacro %}

{% macro if_window_closed(plan, metric, sql) %}
{% if metric.last_entry == plan.as_of_end %}
{{ sql }}
{%- else %}
case when entered_at <= {{ metric.last_entry | literal }}
        then {{ sql }} end
{%- endif %}
{% endmacro %}
