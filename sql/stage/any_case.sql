-- One row per staged row, in which ids that differ only in letter case are the same.
select
    {% for column in columns %}
    {% if column not in ids %}
    staged.{{ column }}{{ "," if not loop.last }}
    {% elif folded %}
    folded_{{ ids.index(column) }}.folded_key as {{ column }}{{ "," if not loop.last }}
    {% else %}
    lower(staged.{{ column }}) as {{ column }}{{ "," if not loop.last }}
    {% endif %}
    {% endfor %}
from {{ relation }} as staged
{% for column in ids if folded %}
left join {{ folded }} as folded_{{ loop.index0 }} on staged.{{ column }} = folded_{{ loop.index0 }}.abreport_key
{% endfor %}
