-- No rows: a unit's total as a metric, or the adjustment for its past, takes it.

{% macro most(value) %}
{{ value.cap.name ~ ".estimate" if value.cap else value.limit | literal }}
{%- if value.cap_days %} * greatest(days_in / {{ value.cap_days | literal }}, 1){% endif %}
{% endmacro %}

{# Filled in where the unit has no event, and held within the cap on either side. #}
{% macro capped(value, total) %}
{% if value.cap or value.limit is not none %}
greatest(least(coalesce({{ total }}, {{ value.without_events | literal }}), {{ most(value) }}), -{{ most(value) }})
{%- else %}
coalesce({{ total }}, {{ value.without_events | literal }})
{%- endif %}
{% endmacro %}

{# `days_in` is the days from the unit's entry to the experiment's last. Without a window, outcomes grow with it. #}
{% macro of_total(value, total) %}
{% set amount = capped(value, total) %}
{% if value.form == "days" %}
days_in
{%- elif value.form == "any" %}
cast({{ amount }} <> 0 as double)
{%- elif value.form == "root" %}
sign({{ amount }}) * sqrt(abs({{ amount }}))
{%- else %}
{{ amount }}
{%- endif %}
{{ " * days_in" if value.grows }}
{%- endmacro %}

{% macro without_events(value) %}
{% if value.form == "days" %}
days_in
{%- elif value.limit is not none %}
{{ [value.without_events, value.limit] | min | literal }}
{%- else %}
{{ (value.without_events if value.form == "plain" else 0) | literal }}
{%- endif %}
{% endmacro %}
