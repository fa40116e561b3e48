-- One row per Parquet file and entry of its schema, in the schema's order.
select
    file_name,
    name,
    num_children,
    case when type = 'INT96' then type else duckdb_type end as kind
from parquet_schema({{ paths | text_list }})
order by file_name, column_id
