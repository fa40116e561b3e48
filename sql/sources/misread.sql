-- One row: whether a format fails to read a value.
select {{ value_format.read(text | literal) }} is null as is_misread
