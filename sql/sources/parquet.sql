-- One row per row of some Parquet files, with a column for each folder that is named key=value.
{% for part in parquet_parts %}
{{ "union all by name" if not loop.first }}
select
    {{ '* exclude (abreport_file)' if folders else "*" }}
    {% if part.columns %}
    replace (
        {% for column, sql in part.columns.items() %}
        {{ sql }} as {{ column | name }}{{ "," if not loop.last }}
        {% endfor %}
    )
    {% endif %}
    {% for column, sql in folders.items() %}
    , {{ sql }} as {{ column | name }}
    {% endfor %}
    {% if part_numbers %}
    , {{ part_numbers[loop.index0] }} as abreport_part
    {% endif %}
from read_parquet(
    {{ part.paths | text_list }},
    {% if folders %}
    filename = 'abreport_file',
    {% endif %}
    {# To unite files by name, DuckDB holds the footers of them all. Files of one layout need no uniting. #}
    union_by_name = {{ "false" if part.layout else "true" }}, hive_partitioning = false
)
{% endfor %}
