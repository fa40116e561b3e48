-- One row per id that a staged row still has, with its key.
select abreport_id, abreport_key
from {{ known }}
where abreport_key in (
    select cast(null as integer) as used_key
    {% for relation, column in holders %}
    union all
    select distinct {{ column }} from {{ relation }}
    {% endfor %}
)
