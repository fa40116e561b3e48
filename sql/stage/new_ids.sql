-- One row per id that is not yet known, with its new key. An id that has a temporary key from this run keeps it.
select abreport_id, coalesce(abreport_key, cast({{ last_key }} + row_number() over () as integer)) as abreport_key
from {{ relation }}
anti join {{ known }} using (abreport_id)
left join {{ passing }} using (abreport_id)
