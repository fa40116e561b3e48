-- One row per id in some columns of some rows, or in one slice of those ids.
with new_rows as (
{{ query }}
)

select distinct abreport_id
from (
    {% for column in columns %}
    {{ "union all" if not loop.first }}
    select {{ column }} as abreport_id from new_rows
    {% endfor %}
) as spelt
where abreport_id is not null{{ " and hash(abreport_id) %% %d = %d" % (slices, slice) if slices > 1 }}
