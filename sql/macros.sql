-- No rows: the phrases that several files share. Times are timestamps in UTC, and days are the project's own dates.
{% import "metrics/unit_value.sql" as unit_value %}

{# A condition that narrows a step to the range of keys that is being worked out, after the word `before`. #}
{% macro in_range(plan, key, before="and") %}
{{ "%s %s >= %d and %s < %d" % (before, key, plan.key_range.start, key, plan.key_range.stop) if plan.key_range }}
{%- endmacro %}

{% macro plus(time, span) %}
{{ time }}{% if span %} {{ "-" if span.days < 0 else "+" }} {{ span | abs | literal }}{% endif %}
{% endmacro %}

{# A time moved to or from a zone's wall clock. #}
{% macro shifted(time, shift) %}
{% if shift.changes %}
{{ time }} + case
    {%- for since, offset in shift.changes %} when {{ time }} >= {{ since | literal }} then {{ offset | literal }}
    {%- endfor %} else {{ shift.earliest | literal }} end
{%- else %}
{{ plus(time, shift.earliest) }}
{%- endif %}
{% endmacro %}

{# A row's time as a plain timestamp. Casting one that names its zone would be slow. #}
{% macro as_written(reader) %}
{% set time = reader.table.time %}
{{ ("make_timestamp(epoch_us(%s))" if time.kind == "instant" else "cast(%s as timestamp)") % time.sql }}
{%- endmacro %}

{% macro instant(reader, since) %}
{{ shifted(as_written(reader), reader.to_instant(since)) }}
{%- endmacro %}

{% macro day(time) %}
cast({{ time }} as date)
{%- endmacro %}

{# Rows after the as-of day do not exist yet. #}
{% macro by_tonight(reader) %}
{% if reader.table.time %}{{ reader.table.time.sql }} < {{ reader.bound(reader.as_of_end) | literal }}
{%- else %}true{% endif %}
{% endmacro %}

{# A link's rows, as the unit's id and the other id. #}
{% macro links(route) %}
    select
        {{ route.link.table.ids[route.ids[0]].sql }} as unit_id,
        {{ route.link.table.ids[route.ids[1]].sql }} as linked_id
    from {{ route.link.relation }}
    where {{ by_tonight(route.link) }}
{%- endmacro %}

{# Named expressions as further columns of a select. #}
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

{# The columns of unit_metrics for one metric. `totals` gives the SQL for each total, where that is not its name. #}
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
