-- One row: for each condition, how many units meet it, and how many of those another source has a row for.
-- Both relations have the rows of ids.sql.
{% import "inspect/macros.sql" as macros %}
{% set compared = "lower(%s)" if asked.is_caseless else "%s" %}
with other_ids as (
    select {{ compared % "id" }} as id from {{ asked.other_relation }}
),

known as (
{% if asked.link %}
    select distinct {{ compared % macros.id(asked.link.ids[asked.ids[0]]) }} as known_id
    from {{ asked.link.relation }}
    where {{ compared % macros.id(asked.link.ids[asked.ids[1]]) }} in (select other_ids.id from other_ids)
{% else %}
    select {{ "distinct " if asked.is_caseless }}id as known_id from other_ids
{% endif %}
)

select
{% for _ in asked.conditions %}
    count(case when meets_{{ loop.index }} then id end) as units_{{ loop.index }},
    count(case when meets_{{ loop.index }} then known_id end) as known_{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
from {{ asked.relation }}
left join known on {{ compared % "id" }} = known_id
