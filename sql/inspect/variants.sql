-- One row per experiment and variant, in order of size: its rows, its units and the day of its first exposure.
{% import "inspect/macros.sql" as macros %}
{% set experiment = asked.table.labels[asked.experiment] if asked.experiment else "''" %}
select
    mode({{ experiment }}) as experiment_name,
    mode(trim({{ asked.table.labels[asked.variant] }})) as spelling,
    count(*) as all_rows,
    {{ macros.units(asked.table) }} as all_units,
    {{ macros.day(asked.table, "min") }} as first_day
from {{ asked.table.relation }}
where trim({{ asked.table.labels[asked.variant] }}) <> ''
{% for condition in asked.table.conditions.values() %}
    and {{ condition }}
{% endfor %}
group by lower(trim({{ experiment }})), lower(trim({{ asked.table.labels[asked.variant] }}))
order by all_units desc, spelling asc
