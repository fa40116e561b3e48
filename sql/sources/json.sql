-- One row per object of some JSON files, with every value as text.
{% for part in json_parts %}
{{ "union all by name" if not loop.first }}
select
    {% for column, sql in part.columns.items() %}
    {{ sql }} as {{ column | name }}{{ "," if not loop.last }}
    {% endfor %}
from read_json(
    {{ part.paths | text_list }},
    format = 'auto', records = true, hive_partitioning = false, filename = 'abreport_file',
    case_insensitive_keys = {{ any_case | literal }},
    columns = { {% for key in part.layout %}{{ key | literal }}: 'varchar'{{ ", " if not loop.last }}{% endfor %} }
)
{% endfor %}
