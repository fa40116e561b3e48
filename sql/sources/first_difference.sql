-- One row if two spellings read a column differently: the first such value, and both readings.
with cells as (
    select
        {{ survey.column }} as written,
        {{ rivals[0].read(survey.column) }} as one,
        {{ rivals[1].read(survey.column) }} as other
    from {{ survey.relation }}
)

select written, cast(one as varchar) as one, cast(other as varchar) as other
from cells
where one != other
limit 1
