-- One row per key that may repeat: the earliest, and of those the same one every night. A row without a key stays.
{% import "macros.sql" as macros %}
{% set table = reader.table %}
{% set apart = [table.key.sql] + plan.own_rows(reader) %}
{% set compared = plan.compared_columns(reader) %}
with candidates as (
    select
        *
{% for name, sql in compared.items() %}
        , {{ sql }} as {{ name }}
{% endfor %}
    from {{ table.relation }}
    where
        {{ macros.by_tonight(reader) }}
        and hash({{ table.key.sql }}) in (
            select repeated.key_hash from step.duplicate_key_hashes_{{ reader.slug }} as repeated
        )
)

select * exclude ({{ compared | join(", ") }})
from candidates
qualify
    coalesce(cast(compared_key as varchar), '') = ''
    or row_number() over (
        partition by {{ (compared | list)[:apart | length] | join(", ") }}
        order by {{ compared | join(" nulls last, ") }} nulls last
    ) = 1
