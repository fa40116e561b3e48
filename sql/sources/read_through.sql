-- One row, of no interest: working it out reads every value of the converted columns, and so meets any misfit.
select
{% for cell in cells %}
    {{ "" if loop.first else ", " }}max({{ cell.alias | name }}) as largest_{{ loop.index }}
{% endfor %}
from {{ rows.relation }}
