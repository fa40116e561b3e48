-- At most one row: what pandas noted of its columns in a Parquet file.
select decode(value) as note
from parquet_kv_metadata({{ paths | text_list }})
where key = 'pandas'
