-- One row per key of a source. The key is named outside the subquery, where a column called `user` would be a function.
select *
from {{ reader.table.relation }}
where hash({{ reader.table.key.sql }}) not in (select seen.key_hash from step.suspects_{{ reader.number }} as seen)
union all
select * from step.firsts_{{ reader.number }}
