-- One row if a format does not fit a column: the position and text of the first value that it cannot read.
with cells as (
    select
        rowid as place,
        cast({{ inference.column }} as varchar) as written,
        {{ value_format.read(inference.column) }} as meant
    from {{ inference.relation }}
)

select place, written
from cells
where
    case
        when meant {{ value_format.fits }} then false
        else lower(trim(written)) not in ({{ value_format.empty_words | literal }})
    end
limit 1
