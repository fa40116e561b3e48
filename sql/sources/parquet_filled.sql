-- One row per Parquet file that has a value in a column.
{% for path in paths %}
{{ "union all" if not loop.first }}
select any_value(abreport_file) as file_name
from read_parquet({{ path | literal }}, filename = 'abreport_file', hive_partitioning = false)
where {{ key | name }} is not null
{% endfor %}
