-- One row per way in which a column's values are laid out, digits apart: one such value.
select min(cast({{ inference.column }} as varchar)) as example
from {{ inference.relation }}
where trim(cast({{ inference.column }} as varchar)) != ''
group by translate(cast({{ inference.column }} as varchar), '012345678', '999999999')
order by count(*) desc, example asc
limit 500
