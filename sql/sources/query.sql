-- One row per row of a source's own query, which may name other sources.
{% for source, relation in named.items() %}
{{ "with" if loop.first else "," }} {{ source | name }} as not materialized (select * from {{ relation }})
{% endfor %}
select *
from (
{{ query }}
) as own_query
