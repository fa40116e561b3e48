-- One row: a query's syntax tree, as JSON.
select json_serialize_sql({{ query | literal }}) as tree
