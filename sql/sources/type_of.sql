-- This query is only described, for an expression's type. The `where` makes DuckDB refuse an aggregate or a window.
select {{ text }} as found
from {{ rows.relation }}
where {{ text }} is null
