-- One row per row of some Parquet files of the cache. If numbered, each has its position in its file as `rowid`.
select *{{ ", file_row_number as rowid" if numbered }}
from read_parquet([{{ paths | literal }}], hive_partitioning = false, union_by_name = {{ by_name | literal }})
