-- One row per row of a source, with every column as text.
select cast(columns(*) as varchar)
from {{ rows.relation }}
