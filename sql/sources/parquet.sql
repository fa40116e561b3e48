-- One row per row of some Parquet files, with a column for each folder that is named key=value.
select
    {{ '* exclude (abreport_file)' if folders else "*" }}
    {% for column, sql in folders.items() %}
    , {{ sql }} as {{ column | name }}
    {% endfor %}
from read_parquet(
    [{{ paths | literal }}],
    {% if folders %}
    filename = 'abreport_file',
    {% endif %}
    union_by_name = true, hive_partitioning = false
)
