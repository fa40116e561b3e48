-- In SQLite: one row per table or view.
select 'main' as table_schema, name as table_name
from sqlite_master
where type in ('table', 'view')
order by name
