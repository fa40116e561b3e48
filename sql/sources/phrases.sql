-- No rows: the phrases that the queries for a database share.
{% macro is_recent(fetched) %}
{% if fetched.time %}
(own_query.{{ fetched.time | name }} >= {{ fetched.since | literal }} or own_query.{{ fetched.time | name }} is null)
{%- else %}
true
{%- endif %}
{% endmacro %}
