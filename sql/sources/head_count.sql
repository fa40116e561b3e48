-- One row: how many rows a source has, counted no further than a given number.
with head as (
    select 1 as one
    from {{ rows.relation }}
    limit {{ most }}
)

select count(*) as head_rows
from head
