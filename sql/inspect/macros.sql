-- Macros that the queries in this folder share.

{% macro id(id) %}
nullif(cast({{ id.sql }} as varchar), '')
{%- endmacro %}

{% macro units(table) %}
{% if table.units %}
sum({{ table.units }})
{%- elif table.unit %}
count(distinct {{ table.unit.sql if table.unit.whole else id(table.unit) }})
{%- else %}
count(*)
{%- endif %}
{% endmacro %}

{# The first or last day (`end` is min or max) as the source writes it, or in UTC where its times name a zone. #}
{% macro day(table, end) %}
{{ "cast(%s(%s) as date)" % (end, table.time.sql) if table.time else "null" }}
{%- endmacro %}

{# A column of any type as text. A whole number reads the same whether or not it was saved as 7.0. #}
{% macro text(column) %}
{% set written = "cast(%s as varchar)" % quoted(column) %}
nullif(case when ends_with({{ written }}, '.0') then left({{ written }}, -2) else {{ written }} end, '')
{%- endmacro %}
