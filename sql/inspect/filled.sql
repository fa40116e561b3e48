-- One row: for each metric, how many of its rows have a value.
select
{% for condition, amount in asked.amounts %}
    count(case when {{ condition }} then {{ amount }} end) as metric_{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
from {{ asked.table.relation }}
