-- One row if a spelling does not fit a column: the position and text of the first value that it cannot read.
with cells as (
    select
        rowid as place,
        cast({{ survey.column }} as varchar) as written,
        {{ spelling.read(survey.column) }} as meant
    from {{ survey.relation }}
)

select place, written
from cells
where
    case
        when meant {{ spelling.fits }} then false
        else lower(trim(written)) not in ({{ spelling.empty_words | literal }})
    end
limit 1
