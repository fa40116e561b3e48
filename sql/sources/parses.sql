-- One row, of no interest: working it out makes DuckDB parse every cell.
select count(columns(*))
from {{ rows.relation }}
