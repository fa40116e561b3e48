-- One row per candidate for a key that may repeat: the rows with the highest `updated`, and of those the earliest.
{% import "macros.sql" as macros %}
{% set table = reader.table %}
{% set order = [table.updated and table.updated ~ " desc nulls last", table.time and table.time.sql] | select | list %}
select *
from {{ table.relation }}
where
    {{ macros.by_tonight(reader) }}
    and hash({{ table.key.sql }}) in (
        select repeated.key_hash from step.duplicate_key_hashes_{{ reader.slug }} as repeated
    )
{% if order %}
qualify
    {{ table.key.sql }} is null
    or rank() over (
        partition by {{ plan.duplicates_agree_in(reader) | join(", ") }} order by {{ order | join(", ") }}
    ) = 1
{% endif %}
