-- One row per experiment and variant, in order of size: its rows, its units and the span of its exposures.
{% import "inspect/phrases.sql" as phrases %}
{% set experiment = look.table.labels[look.experiment] if look.experiment else "''" %}
select
    mode({{ experiment }}) as experiment_name,
    mode(trim({{ look.table.labels[look.variant] }})) as spelling,
    count(*) as all_rows,
    {{ phrases.units(look.table) }} as all_units,
    {{ phrases.day(look.table, "min") }} as first_day,
    {{ phrases.day(look.table, "max") }} as last_day
from {{ look.table.relation }}
where trim({{ look.table.labels[look.variant] }}) <> ''
group by lower(trim({{ experiment }})), lower(trim({{ look.table.labels[look.variant] }}))
order by all_units desc, spelling asc
