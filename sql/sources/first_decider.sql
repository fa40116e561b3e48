-- At most one row, for the first value that only one of two formats reads: whether the first format reads it.
with cells as (
    select
        {{ candidates[0].read(cell.sql) }} as one,
        {{ candidates[1].read(cell.sql) }} as other
    from {{ rows.relation }}
)

select other is null as is_first
from cells
where (one is null) != (other is null)
limit 1
