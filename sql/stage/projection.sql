-- One row per row of a source from the first day in use on: its columns in use, with ids as they are joined.
select
    {% for column, sql in columns.items() %}
    {{ sql if sql == column else sql ~ " as " ~ column }}{{ "," if not loop.last }}
    {% endfor %}
from {{ projection.typed.relation }}
{% if projection.only %}
where {{ projection.only }}
{% elif projection.since %}
where {{ projection.time }} >= {{ projection.since | literal }} or {{ projection.time }} is null
{% endif %}
