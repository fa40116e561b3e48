-- One row: for each column, whether it has a value that its format cannot read.
{% import "sources/macros.sql" as fit %}
with {{ fit.steps(rows, cells) }}

select
    {% for cell in cells %}
    bool_or(case when {{ fit.meant(cell) }} {{ cell.value_format.fits }} then false else {{ fit.is_filled(cell) }} end)
        as misfit_{{ loop.index }}{{ "," if not loop.last }}
    {% endfor %}
from meant
