-- One row per value of a quantile metric and group in which it is ranked. Phase -1 is all phases together.
{% for phase in ["phase"] + (["-1"] if plan.has_phases else []) %}
{% if not loop.first %}
union all
{% endif %}
select experiment, arm, segment, segment_value, {{ phase }} as phase, amount
from step.quantile_rows_{{ quantile.name }}
inner join step.cell_segments using (cell)
{% endfor %}
