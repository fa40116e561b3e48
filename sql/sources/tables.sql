-- One row per table or view of an attached database, those of its main schema first.
select table_schema, table_name
from information_schema.tables
where table_catalog = {{ catalog | literal }}
order by table_schema != 'main', table_schema, table_name
