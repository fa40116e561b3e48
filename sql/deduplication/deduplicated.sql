-- One row per key of a source: the rows with a unique key, and one merged row for each key that repeats.
{# The key is named outside the subquery, where a column called `user` would be a function. #}
select *
from {{ reader.table.relation }}
where hash({{ reader.table.key.sql }}) not in (
    select repeated.key_hash from step.duplicate_key_hashes_{{ reader.slug }} as repeated
)
union all
select * from step.merged_duplicates_{{ reader.slug }}
