-- Macros that turn a unit's raw total into the value of a metric or of a covariate (see `UnitValue`).

{# Gives the cap: a percentile or a fixed limit. #}
{% macro most(value) %}
{{ value.cap.name ~ ".estimate" if value.cap else value.limit | literal }}
{%- if value.cap_days %} * greatest(days_in / {{ value.cap_days | literal }}, 1){% endif %}
{% endmacro %}

{# Fills in the total of a unit without events, and winsorizes the total on both sides. #}
{% macro capped(value, total) %}
{% if value.cap or value.limit is not none %}
greatest(least(coalesce({{ total }}, {{ value.without_events | literal }}), {{ most(value) }}), -{{ most(value) }})
{%- else %}
coalesce({{ total }}, {{ value.without_events | literal }})
{%- endif %}
{% endmacro %}

{# Applies the value's `form`. `days_in` is the days from the unit's entry to the experiment's last day.
   An outcome without a window grows with those days, so its covariates are multiplied by them. #}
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

{# Gives the value of a unit that has no events at all. #}
{% macro without_events(value) %}
{% if value.form == "days" %}
days_in
{%- elif value.limit is not none %}
{{ [value.without_events, value.limit] | min | literal }}
{%- else %}
{{ (value.without_events if value.form == "plain" else 0) | literal }}
{%- endif %}
{% endmacro %}
