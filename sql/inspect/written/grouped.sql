-- One row per exposure or event, with the group that its unit belongs to.
with members as (
    select {{ asked.other_key }} as member_key, min({{ asked.other_group }}) as member_group
    from {{ asked.other_relation }}
    group by 1
)

select exported.*, members.member_group as {{ asked.group }}
from {{ asked.relation }} as exported
left join members on {{ asked.key }} = members.member_key
