-- One row per row of some text files, all as text. Nothing is guessed, and blank rows and repeated headers are left out.
{% for part in parts %}
{% set layout = part.layout %}
{% set leading = range([layout.width, 8] | min) %}
{{ "union all by name" if not loop.first }}
select
    {% for column, sql in part.columns.items() %}
    {{ sql }} as {{ column | name }}{{ "," if not loop.last }}
    {% endfor %}
from read_csv(
    [{{ part.paths | literal }}],
    auto_detect = false, header = true, skip = {{ layout.skip }}, delim = {{ layout.delimiter | literal }},
    quote = '"', escape = '"', nullstr = ['', ' ', '\N'], compression = '{{ layout.compression }}',
    hive_partitioning = false, filename = 'file:name',
    columns = { {% for i in range(layout.width) %}'c{{ i }}': 'varchar'{{ ", " if not loop.last }}{% endfor %} }
)
where
    case
        when {% for i in leading %}c{{ i }} is null{{ " and " if not loop.last }}{% endfor %}

            then {{ "false" if layout.width <= 8 else "true" if regular else "error('a row may be blank')" }}
        when {% for i in leading[:3] %}coalesce(c{{ i }}, '') = {{ layout.header[i] | literal }}{{ " and " if not loop.last }}{% endfor %}

            then false
        else true
    end
{% endfor %}
