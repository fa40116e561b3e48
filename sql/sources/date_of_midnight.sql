-- An expression for the date of a midnight. It takes the date of the next noon, which summer time cannot change.
select
    cast(make_timestamp(epoch_us({{ text }}) + {{ to_noon }}) as date)
