-- One row per row of a projection, with keys in place of its ids. Sorted by the unit's key, the join of events to
-- units and the sums that follow stay within the processor's cache, and a range of keys is read without the rest.
{% import "sources/macros.sql" as macros %}
select
    {% for column in columns %}
    {% if column in projection.ids %}
    case
        when new_rows.{{ column }} is not null
            then coalesce(ids_{{ projection.ids.index(column) }}.abreport_key, {{ macros.data_changed() }})
    end as {{ column }}{{ "," if not loop.last }}
    {% else %}
    new_rows.{{ column }}{{ "," if not loop.last }}
    {% endif %}
    {% endfor %}
from (
{{ query }}
) as new_rows
{% for column in projection.ids %}
left join {{ known }} as ids_{{ loop.index0 }} on new_rows.{{ column }} = ids_{{ loop.index0 }}.abreport_id
{% endfor %}
