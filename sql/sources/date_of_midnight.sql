-- The date that a midnight stands for. At the noon after it, summer time makes no difference.
select
    cast(make_timestamp(epoch_us({{ text }}) + {{ to_noon }}) as date)
