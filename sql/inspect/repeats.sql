-- One row: the rows with a key, the distinct keys, and the distinct combinations of the key with other columns.
select
    count(*) as filled,
    count(distinct row({{ asked.key_columns | map("name") | join(", ") }})) as different_keys,
    count(distinct row({{ asked.columns | map("name") | join(", ") }})) as different_rows
from {{ asked.relation }}
where {{ asked.key_columns[0] | name }} is not null
