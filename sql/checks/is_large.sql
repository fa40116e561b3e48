-- One row: whether a relation has more than `most` rows. The scan stops there.
select exists(
    select 1 from {{ rows }} limit 1 offset {{ most }}  -- noqa: AM09
) as is_large
