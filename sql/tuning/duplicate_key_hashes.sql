-- One row per hash that several rows' keys share. Stands for ranking every row within its key, which is costly:
-- only the rows with these hashes are compared.
{% import "macros.sql" as macros %}
select hash({{ reader.table.key.sql }}) as key_hash
from {{ reader.table.relation }}
where {{ macros.by_tonight(reader) }}
group by 1
having count(*) > 1
