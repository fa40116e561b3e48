-- One row per id that a table of ids lacks, with its key. An id that only this run knows keeps its key.
select abreport_id, coalesce(abreport_key, cast({{ last_key }} + row_number() over () as integer)) as abreport_key
from {{ relation }}
anti join {{ known }} using (abreport_id)
left join {{ passing }} using (abreport_id)
