-- One row: how many of a source's rows meet each condition.
select
{% for condition in look.table.conditions.values() %}
    count(*) filter (where {{ condition }}) as condition_{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
from {{ look.table.relation }}
