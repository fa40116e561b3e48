-- One row: whether a spelling fails to read a value.
select {{ spelling.read(text | literal) }} is null as is_misread
