-- One row per hash that several rows' keys share. Comparing keys is costly, so only these rows are compared.
{% import "parts.sql" as parts %}
select hash({{ reader.table.key.sql }}) as key_hash
from {{ reader.table.relation }}
where {{ parts.by_tonight(reader) }}
group by 1
having count(*) > 1
