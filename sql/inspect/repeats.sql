-- One row: the different values of some keys, and how many there are when other columns must agree too.
select
    count(*) as filled,
    count(distinct row({{ asked.key_columns | map("name") | join(", ") }})) as different_keys,
    count(distinct row({{ asked.columns | map("name") | join(", ") }})) as different_rows
from {{ asked.relation }}
where {{ asked.key_columns[0] | name }} is not null
