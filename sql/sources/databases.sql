-- One row per attached database: its name and its file.
select database_name, path
from duckdb_databases()
