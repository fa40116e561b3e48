-- One row per row of the source, with its text read as ids, times and numbers. A value that does not fit is an error.
{% import "sources/macros.sql" as fit %}
with {{ fit.steps(rows, cells) }}

select
    {% for cell in cells %}
    {% if cell.value_format and cell.value_format.means %}
    case
        when {{ fit.meant(cell) }} {{ cell.value_format.fits }} then {{ fit.meant(cell) }}
        when {{ fit.is_filled(cell) }}
            then {{ fit.data_changed() }}
    end as {{ cell.alias | name }}{{ "," if not loop.last }}
    {% else %}
    {{ fit.meant(cell) }} as {{ cell.alias | name }}{{ "," if not loop.last }}
    {% endif %}
    {% endfor %}
from meant
