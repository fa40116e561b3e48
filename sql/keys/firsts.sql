-- One row per key among the suspects: the earliest, and of those the same one every night. A row without a key stays.
{% import "parts.sql" as parts %}
{% set table = reader.table %}
{% set apart = [table.key.sql] + plan.own_rows(reader) %}
{% set columns = apart + reader.read %}
{% set compared = numbered("compared_", columns | length) %}
with suspected as (
    select
        *
{% for column in columns %}
        , {{ column }} as compared_{{ loop.index0 }}
{% endfor %}
    from {{ table.relation }}
    where
        {{ parts.by_tonight(reader) }}
        and hash({{ table.key.sql }}) in (select suspects.key_hash from step.suspects_{{ reader.number }} as suspects)
)

select * exclude ({{ compared | join(", ") }})
from suspected
qualify
    coalesce(cast(compared_0 as varchar), '') = ''
    or row_number() over (
        partition by {{ compared[:apart | length] | join(", ") }}
        order by {{ compared | join(" nulls last, ") }} nulls last
    ) = 1
