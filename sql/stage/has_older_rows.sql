-- One row: whether a source has rows from before the first day in use.
select exists(
    select 1 from {{ projection.typed.relation }}
    where {{ projection.time }} < {{ projection.since | literal }}
) as has_older_rows
