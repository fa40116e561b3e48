-- One row per row of a source's own query, which may name other sources.
{% for source, (relation, caseless) in named.items() %}
{{ "with" if loop.first else "," }} {{ source | name }} as not materialized (
    select
        *
        {% if caseless %}
        replace (
            {% for column in caseless %}
            {{ column | name }} collate nocase as {{ column | name }}{{ "," if not loop.last }}
            {% endfor %}
        )
        {% endif %}
    from {{ relation }}
)
{% endfor %}
select *
from (
{{ query }}
) as own_query
