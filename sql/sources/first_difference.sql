-- One row if two formats read a column differently: the first such value, and both readings.
with cells as (
    select
        {{ inference.column }} as written,
        {{ candidates[0].read(inference.column) }} as one,
        {{ candidates[1].read(inference.column) }} as other
    from {{ inference.relation }}
)

select written, cast(one as varchar) as one, cast(other as varchar) as other
from cells
where one != other
limit 1
