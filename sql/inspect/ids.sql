-- One row per id of a source (null for rows without one): its number of rows, and whether any meets each condition.
{% import "inspect/macros.sql" as macros %}
select
    {{ macros.id(asked.table.unit) }} as id,
    {{ asked.table.unit.sql }} as join_key,
{% for condition in asked.conditions %}
    bool_or({{ condition }}) as meets_{{ loop.index }},
{% endfor %}
    count(*) as all_rows
from {{ asked.table.relation }}
group by {{ asked.table.unit.sql }}
