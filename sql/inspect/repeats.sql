-- One row: a column's different values, and how many there are when other columns must agree too.
select
    count({{ asked.key | name }}) as filled,
    count(distinct {{ asked.key | name }}) as different_keys,
    count(distinct row({{ asked.columns | map("name") | join(", ") }})) as different_rows
from {{ asked.relation }}
where {{ asked.key | name }} is not null
