-- One row per Parquet file: the names in its schema.
select file_name, list(lower(name)) as column_names
from parquet_schema([{{ paths | literal }}])
group by file_name
