-- One row for each word that needs quotes to name a column.
select keyword_name
from duckdb_keywords()
where keyword_category <> 'unreserved'
