-- Macros that several files of this folder share.

{% macro written(cell) %}{{ (cell.alias ~ " as written") | name }}{% endmacro %}

{% macro meant(cell) %}{{ (cell.alias ~ " as meant") | name }}{% endmacro %}

{% macro is_filled(cell) %}
lower(trim(cast({{ written(cell) }} as varchar))) not in ({{ cell.value_format.empty_words | literal }})
{%- endmacro %}

{# Two steps, of which `meant` has each cell as it is written, and as its format reads it. #}
{% macro steps(rows, cells) %}
written as (
    select
        {% for cell in cells %}
        {{ cell.field.sql }} as {{ written(cell) }}{{ "," if not loop.last }}
        {% endfor %}
    from {{ rows.relation }}
),

meant as (
    select
        *
        {% for cell in cells %}
        , {{ cell.value_format.read(written(cell)) if cell.value_format else written(cell) }}
            as {{ meant(cell) }}
        {% endfor %}
    from written
)
{%- endmacro %}
