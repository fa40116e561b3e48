-- One row, whose value is ignored. The query fails if an expression fails on any row between `since` and `until`.
{% set time = reader.table.time %}
select max(hash({{ expression }})) as highest_hash
from {{ reader.table.relation }}
{% if time %}
where
    {{ time.sql }} < {{ reader.bound(until) | literal }}
    {% if since %}
    and {{ time.sql }} >= {{ reader.bound(since) | literal }}
    {% endif %}
{% endif %}
