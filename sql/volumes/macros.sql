-- Macros that the steps in volumes/ share.

{# Hashes a text id, which is slow to sort and join. A collision could shift a row count, but never a metric. #}
{% macro id_hash(plan, id) %}
{{ id if plan.has_keys else "hash(%s)" % id }}
{%- endmacro %}

{% macro count(condition) %}
cast(count_if({{ condition }}) as bigint)
{%- endmacro %}
