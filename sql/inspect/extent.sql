-- One row: a source's rows, units and span, and the rows that meet each condition.
{% import "inspect/phrases.sql" as phrases %}
select
{% for condition in look.table.conditions.values() %}
    count(*) filter (where {{ condition }}) as condition_{{ loop.index }},
{% endfor %}
    count(*) as all_rows,
    {{ phrases.units(look.table) }} as units,
    {{ phrases.day(look.table, "min") }} as first_day,
    {{ phrases.day(look.table, "max") }} as last_day
from {{ look.table.relation }}
