-- One row per exposure or event, with the group that its unit belongs to.
with members as (
    select cast({{ asked.other_key }} as varchar) as member_id, min({{ asked.other_group }}) as group_id
    from {{ asked.other_relation }}
    group by 1
)

select exported.*, members.group_id as {{ asked.group }}
from {{ asked.relation }} as exported
left join members on cast(exported.{{ asked.key }} as varchar) = members.member_id
