-- One row: how many ids of another source match one of this source only if letter case is ignored.
-- Both relations have the rows of ids.sql.
with own_ids as (
    select lower({{ asked.id_of_key.format("own.join_key") }}) as folded_id from {{ asked.relation }} as own
),

unmatched as (
    select lower({{ asked.id_of_key.format("other.join_key") }}) as folded_id
    from {{ asked.other_relation }} as other
    left join {{ asked.relation }} as own on other.join_key = own.join_key
    where own.join_key is null
)

select count(*) as ids
from unmatched
where folded_id in (select own_ids.folded_id from own_ids)
