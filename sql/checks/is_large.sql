-- One row: whether a source has more than so many rows. It reads no further than that.
select exists(
    select 1 from {{ rows }} limit 1 offset {{ most }}  -- noqa: AM09
) as is_large
