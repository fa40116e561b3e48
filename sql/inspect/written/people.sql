-- One row per event, with one id for a person's events from before and after login.
with id_pairs as (
{% for relation, anonymous, own in asked.logins %}
{% if not loop.first %}
    union all
{% endif %}
    select
        {{ anonymous }} as former_id,
        {{ own }} as later_id
    from {{ relation }}
{% endfor %}
),

known_ids as (
    select former_id, min(later_id) as known_id
    from id_pairs
    where former_id <> later_id
    group by former_id
),

exported as (
    select
        *,
        {{ asked.own }} as {{ asked.key }}
    from {{ asked.relation }}
)

select exported.*, coalesce(known_ids.known_id, exported.{{ asked.key }}) as {{ asked.group }}
from exported
left join known_ids on exported.{{ asked.key }} = known_ids.former_id
