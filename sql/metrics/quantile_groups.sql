-- One row per amount and group that it is ranked in. Phase -1 is all phases together.
{% for phase in ["phase"] + (["-1"] if plan.phased else []) %}
{% if not loop.first %}
union all
{% endif %}
select experiment, arm, cut, slice, {{ phase }} as phase, amount
from step.quantile_rows_{{ number }}
inner join step.slices using (cell)
{% endfor %}
