-- One row per pattern of a column's values, with all digits alike: an example, and how many values have the pattern.
select
    min(cast({{ inference.column }} as varchar)) as example,
    count(*) as alike
from {{ inference.relation }}
where trim(cast({{ inference.column }} as varchar)) != ''
group by translate(cast({{ inference.column }} as varchar), '012345678', '999999999')
order by alike desc, example asc
limit 500
