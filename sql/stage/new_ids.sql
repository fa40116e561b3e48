-- One row per id of some rows that a table of ids lacks, with its key. An id that only this run knows keeps its key.
with new_rows as (
{{ query }}
),

spelt as (
    {% for column in columns %}
    {{ "union all" if not loop.first }}
    select {{ column }} as abreport_id from new_rows
    {% endfor %}
),

unknown_ids as (
    select abreport_id
    from (select distinct abreport_id from spelt) as distinct_ids
    anti join {{ known }} using (abreport_id)
    where abreport_id is not null
)

select abreport_id, coalesce(abreport_key, cast({{ last_key }} + row_number() over () as integer)) as abreport_key
from unknown_ids
left join {{ passing }} using (abreport_id)
