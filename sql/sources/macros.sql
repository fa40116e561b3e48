-- Macros that several files of this folder share.

{% macro written(cell) %}{{ (cell.alias ~ " as written") | name }}{% endmacro %}

{% macro meant(cell) %}{{ (cell.alias ~ " as meant") | name }}{% endmacro %}

{% macro data_changed() %}
error('A value no longer fits its column, so the data changed while it was being read. Run again.')
{%- endmacro %}

{% macro is_filled(cell) %}
lower(trim(cast({{ written(cell) }} as varchar))) not in ({{ cell.value_format.empty_words | literal }})
{%- endmacro %}

{# Two CTEs. The second, `meant`, has each cell both as written and as its format converts it. #}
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

{# The filter by which a query in the user's database leaves out the days before those in use. #}
{% macro is_recent(fetched) %}
{% if fetched.time %}
(own_query.{{ fetched.time | name }} >= {{ fetched.since | literal }} or own_query.{{ fetched.time | name }} is null)
{%- else %}
true
{%- endif %}
{% endmacro %}
