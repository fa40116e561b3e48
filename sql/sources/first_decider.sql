-- One row if a column has a value that only one of two formats reads: whether that is the first.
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
