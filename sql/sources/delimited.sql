-- One row per row of some text files, all as text, without blank rows and repeated headers. Nothing is guessed.
-- A blank row is told by its first columns, so that the others need not be read. Of a wider file, a copy is made.
{% for part in parts %}
{% set layout = part.layout %}
{% set leading = layout.names[:8] %}
{{ "union all by name" if not loop.first }}
select
    {% for column, sql in part.columns.items() %}
    {{ sql }} as {{ column | name }}{{ "," if not loop.last }}
    {% endfor %}
from read_csv(
    {{ part.paths | text_list }},
    auto_detect = false, header = true, skip = {{ layout.skip }}, delim = {{ layout.delimiter | literal }},
    quote = '"', escape = '"', nullstr = ['', ' ', '\N'], compression = '{{ layout.compression }}',
    hive_partitioning = false, filename = 'abreport_file',
    columns = {
        {% for column in layout.names %}
        '{{ column[1:-1] }}': 'varchar'{{ "," if not loop.last }}
        {% endfor %}
    }
)
where
    case
        when coalesce({{ leading | join(", ") }}) is null
            then {{ "false" if layout.width <= 8 else "true" if regular else "error('a row may be blank')" }}
        {% for column in leading[:3] %}
        when coalesce({{ column }}, '') != {{ layout.header[loop.index0] | literal }} then true
        {% endfor %}
        else false
    end
{% endfor %}
