-- One row: how many of a source's rows meet each condition.
select
{% for condition in asked.table.conditions.values() %}
    count(*) filter (where {{ condition }}) as condition_{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
from {{ asked.table.relation }}
