-- In any database: a source's own query. As a subquery it can only be a select. Oracle takes no `as` here.
select {{ selected | join(", ") or "*" }}
from (
{{ query }}
) own_query  -- noqa: AL01
