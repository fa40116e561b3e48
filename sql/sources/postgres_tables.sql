-- In PostgreSQL: one row per table or view, those on the search path first.
select cast(spaces.nspname as text) as table_schema, cast(relations.relname as text) as table_name
from pg_catalog.pg_class as relations
inner join pg_catalog.pg_namespace as spaces on relations.relnamespace = spaces.oid
where
    relations.relkind in ('r', 'v', 'm', 'p', 'f')
    and spaces.nspname not in ('pg_catalog', 'information_schema')
order by not pg_table_is_visible(relations.oid), table_schema, table_name
