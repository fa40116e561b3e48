-- No rows: the phrases that the files here share.

{# Text is slow to sort and to join. Two ids with one hash would move a count by a row, and no metric. #}
{% macro id_hash(plan, id) %}
{{ id if plan.has_keys else "hash(%s)" % id }}
{%- endmacro %}

{% macro count(condition) %}
cast(count_if({{ condition }}) as bigint)
{%- endmacro %}
