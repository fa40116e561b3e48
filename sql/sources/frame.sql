-- One row per row of a data frame, with its categories as text and its times in microseconds.
select
    {% for column, kind in columns.items() %}
    {% set plain = "varchar" if kind.startswith("ENUM") else "timestamptz" if kind == "TIMESTAMPTZ_NS" else none %}
    {% if plain %}
    cast({{ column | name }} as {{ plain }}) as {{ column | name }}{{ "," if not loop.last }}
    {% else %}
    {{ column | name }}{{ "," if not loop.last }}
    {% endif %}
    {% endfor %}
from {{ relation }}
