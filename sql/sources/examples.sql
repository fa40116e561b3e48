-- One row per way in which a column's values are laid out, digits apart: one such value, and how many there are.
select
    min(cast({{ inference.column }} as varchar)) as example,
    count(*) as alike
from {{ inference.relation }}
where trim(cast({{ inference.column }} as varchar)) != ''
group by translate(cast({{ inference.column }} as varchar), '012345678', '999999999')
order by alike desc, example asc
limit 500
