-- One row per row of the source, with each column typed. A value that does not fit stops the query.
with written as (
    select
        {% for cell in cells %}
        {{ cell.field.sql }} as text_{{ loop.index0 }}{{ "," if not loop.last }}
        {% endfor %}
    from {{ rows.relation }}
),

meant as (
    select
        {% for cell in cells %}
        {% set text = "text_" ~ loop.index0 %}
        {{ text }},
        {{ cell.spelling.read(text) if cell.spelling else text }} as value_{{ loop.index0 }}{{ "," if not loop.last }}
        {% endfor %}
    from written
)

select
    {% for cell in cells %}
    {% set i = loop.index0 %}
    {% if cell.spelling and cell.spelling.means %}
    case
        when value_{{ i }} {{ cell.spelling.fits }} then value_{{ i }}
        when lower(trim(cast(text_{{ i }} as varchar))) not in ({{ cell.spelling.empty_words | literal }})
            then error('misfit in column {{ i }}')
    end as {{ cell.alias | name }}{{ "," if not loop.last }}
    {% else %}
    value_{{ i }} as {{ cell.alias | name }}{{ "," if not loop.last }}
    {% endif %}
    {% endfor %}
from meant
