-- One row: a column's different values, and how many there are when other columns must agree too.
select
    count({{ look.key | name }}) as filled,
    count(distinct {{ look.key | name }}) as different_keys,
    count(distinct row({{ look.columns | map("name") | join(", ") }})) as different_rows
from {{ look.relation }}
where {{ look.key | name }} is not null
