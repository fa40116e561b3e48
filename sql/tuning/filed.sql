-- Stands for a table of a query's rows. They are kept as a Parquet file for each shard, which is then read alone.
-- Dictionaries and compression would cost more time than they save on files that are read once.
copy (
    select *, hash(unit_id) % {{ step.files }} as shard from (
{{ step.select }}
    ) as all_shards
) to {{ folder | literal }} (  -- noqa: PRS
    format parquet, partition_by (shard), overwrite true, compression 'uncompressed',
    dictionary_size_limit 1024, write_bloom_filter false
)
