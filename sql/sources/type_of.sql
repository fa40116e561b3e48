-- Only described, for the type of an expression. It stands in `where` too, which refuses an aggregate or a window.
select {{ text }} as found
from {{ rows.relation }}
where {{ text }} is null
