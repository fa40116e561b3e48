-- One row: the memory in bytes and the threads that DuckDB may use.
select parse_formatted_bytes(current_setting('memory_limit')) as bytes, current_setting('threads') as threads
