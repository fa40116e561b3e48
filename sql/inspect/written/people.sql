-- One row per event, with one id for a person's events from before and after login.
with exported as (
    select
        *,
        {{ asked.own }} as {{ asked.key }}
    from {{ asked.relation }}
),

known_ids as (
    select {{ asked.anonymous }} as former_id, min({{ asked.key }}) as known_id
    from exported
    where {{ asked.anonymous }} <> {{ asked.key }}
    group by 1
)

select exported.*, coalesce(known_ids.known_id, exported.{{ asked.key }}) as {{ asked.group }}
from exported
left join known_ids on exported.{{ asked.key }} = known_ids.former_id
