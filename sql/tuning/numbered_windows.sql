-- One row per row of unit_windows, which it stands for, with numbers in place of the ids that a link joins.
select
    linked.unit_key as join_id,
    own.unit_key as unit_id,
    windows.cell
{% for name in source.edges.values() %}
    , windows.{{ name }}
{% endfor %}
from step.unit_windows_{{ source.name }} as windows
inner join step.unit_keys as own on windows.unit_id = own.id
inner join step.unit_keys as linked on windows.join_id = linked.id
-- Sorted like the events, so that both sides of their join are read in order.
order by join_id
