-- One row if a column has a time that is not midnight.
select true as found
from {{ table.relation }}
where {{ table.time.sql }} != date_trunc('day', {{ table.time.sql }})
limit 1
