-- One row, whose values are not used. Computing it makes DuckDB parse every cell, and fail on a malformed file.
select count(columns(*))
from {{ rows.relation }}
