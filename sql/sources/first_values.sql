-- One row if the column has a value, else none.
select true as found
from {{ rows.relation }}
where {{ cell.sql }} is not null
limit 1
