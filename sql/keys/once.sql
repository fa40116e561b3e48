-- One row per key of a source.
select *
from {{ reader.table.relation }}
where
    not exists (
        select 1 from step.suspects_{{ reader.number }} as suspects
        where suspects.key_hash = hash({{ reader.table.key.sql }})
    )
union all
select * from step.firsts_{{ reader.number }}
