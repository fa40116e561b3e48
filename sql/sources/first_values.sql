-- One row if the column has a value: the first, as text.
select cast({{ cell.sql }} as varchar) as found
from {{ rows.relation }}
where {{ cell.sql }} is not null
limit 1
