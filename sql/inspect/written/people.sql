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
{% if asked.chained %}
        -- Of two ids that each name the other, the lower stays.
        and (
            former_id > later_id
            or not exists (
                select 1 from id_pairs as back
                where back.former_id = id_pairs.later_id and back.later_id = id_pairs.former_id
            )
        )
{% endif %}
    group by former_id
),

exported as (
    select
        *,
        {{ asked.own }} as {{ asked.key }}
    from {{ asked.relation }}
)

select
    exported.*,
    coalesce({{ "onward.known_id, " if asked.chained }}known_ids.known_id, exported.{{ asked.key }})
        as {{ asked.group }}
from exported
left join known_ids on exported.{{ asked.key }} = known_ids.former_id
{% if asked.chained %}
left join known_ids as onward on known_ids.known_id = onward.former_id
{% endif %}
