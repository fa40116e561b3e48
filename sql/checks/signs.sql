-- One row: the lowest and the highest value among a metric's rows.
select cast(min({{ amount }}) as double) as lowest, cast(max({{ amount }}) as double) as highest
from {{ table.relation }}
where {{ where }}
