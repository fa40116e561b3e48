-- One row per key that may repeat, and per row without a key. Where tied rows disagree, each column takes its lowest
-- value, so the result depends neither on the order of the rows nor on which other columns are read.
{% set table = reader.table %}
{% set keys = table.joined_ids | map(attribute="sql") | list if table.has_keys else [] %}
{# Columns are qualified because, inside the subquery that looks up an id, a bare `user` would be a function. #}
select
{% for column in table.columns | map("name") %}
    {% set tied = "tied." ~ column %}
    {{ "arg_min(%s, %s)" % (tied, table.id_of_key.format(tied)) if column in keys else "min(%s)" % tied }}
        as {{ column }}{{ "," if not loop.last }}
{% endfor %}
from step.tied_duplicates_{{ reader.slug }} as tied
where {{ table.key.sql }} is not null  -- noqa: RF03
group by {{ plan.duplicates_agree_in(reader) | join(", ") }}  -- noqa: RF03
union all
select * from step.tied_duplicates_{{ reader.slug }}
where {{ table.key.sql }} is null
