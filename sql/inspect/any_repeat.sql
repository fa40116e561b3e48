-- One row: whether two rows may have the same key. Hashes take less time and memory to tell apart than long ids.
select count(*) > count(distinct hash({{ asked.key | name }})) as may_repeat
from {{ asked.relation }}
where {{ asked.key | name }} is not null
