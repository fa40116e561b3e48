-- One row per key hash that occurs more than once. Only the rows with these hashes are deduplicated, which is much
-- cheaper than ranking every row within its key.
{% import "macros.sql" as macros %}
select hash({{ reader.table.key.sql }}) as key_hash
from {{ reader.table.relation }}
where {{ macros.by_tonight(reader) }}
group by 1
having count(*) > 1
