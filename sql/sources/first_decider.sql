-- One row if a column has a value that only one of two spellings reads: whether that is the first.
with cells as (
    select
        {{ rivals[0].read(cell.sql) }} as one,
        {{ rivals[1].read(cell.sql) }} as other
    from {{ rows.relation }}
)

select other is null as is_first
from cells
where (one is null) != (other is null)
limit 1
