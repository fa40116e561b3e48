-- One row per row of a source, or of its first rows: the columns whose format is to be found.
select
    {% for field in sample.fields %}
    {{ field.sql }} as cell_{{ loop.index0 }}{{ "," if not loop.last }}
    {% endfor %}
from {{ rows.relation }}
{% if sample.limit %}
limit {{ sample.limit }}
{% endif %}
