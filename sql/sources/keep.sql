-- A query's rows as a Parquet file of the cache, laid out to be quick to write and to scan.
-- Typed columns hold ids, times and short labels, which version 2 of the format packs about as well as a compression
-- would, and which are scanned twice as fast without one. Other columns may hold long text.
-- A dictionary is kept for labels, and given up early for ids.
copy (
{{ query }}
) to {{ paths | literal }} (  -- noqa: PRS
    format parquet, parquet_version 'v2', compression {{ "'uncompressed'" if is_typed else "'lz4'" }},
    dictionary_size_limit 4096, write_bloom_filter false, use_tmp_file false
)
