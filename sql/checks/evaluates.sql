-- One row, of no interest: working it out evaluates an expression on every row of a source between two instants.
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
