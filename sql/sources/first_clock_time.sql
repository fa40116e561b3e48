-- One row if a column has a time that is not midnight.
select true as found
from {{ table.relation }}
where cast({{ table.time.sql }} as time) != time '00:00'
limit 1
