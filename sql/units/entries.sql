-- One row per experiment and unit: when the unit entered, and as which kind of exposure.
{% import "parts.sql" as parts %}
{% set in_span = " filter (where since_origin >= opens)" if plan.has_history else "" %}
with coded as (
    select
        exposures.id,
        cast(kinds.experiment as smallint) as experiment,
        kinds.kind,
        kinds.rank_as_rival,
        cast(kinds.variant_bit as bigint) as variant_bit,
        kinds.opens - {{ plan.origin }} as opens,
        -- How long before every start a row came does not matter, and could overflow the numbers below.
        cast(
            greatest({{ parts.happened(plan) }} - {{ plan.origin }}, -1)
            as {{ "decimal(38, 0)" if plan.wide else "bigint" }}
        ) as since_origin
    from step.exposures as exposures
    inner join step.kinds as kinds
        on {{ parts.same_kind(plan) -}}
    where {{ parts.is_id(plan, "exposures.id") }}{{ parts.in_shard(shard, "exposures.id") }}
),

-- A time and a code in one number make the first exposure a plain minimum, with no ties.
firsts as (
    select
        id,
        experiment,
        min(since_origin * {{ plan.found.kinds }} + kind){{ in_span }} as first_kind,
        min(since_origin * 64 + rank_as_rival){{ in_span }} as first_rival,
        bit_or(variant_bit){{ in_span }} as seen,
        {{ "bit_or(variant_bit) filter (where since_origin < opens)" if plan.has_history else "0" }} as seen_before
    from coded
    group by id, experiment
),

entries as (
    select
        *,
        cast(first_kind % {{ plan.found.kinds }} as integer) as kind,
        cast(62 - first_rival % 64 as tinyint) as rival,
        cast(first_rival - first_rival % 64 as {{ "hugeint" if plan.wide else "bigint" }}) // 64 + {{ plan.origin }}
            as entered
    from firsts
    where first_kind is not null
)

select
    id,
    kind,
    rival,
    seen,
    coalesce(seen_before, 0) as seen_before,
    cast(entered as bigint) as entered,
    {{ parts.entry_day_and_ripeness(plan, "entered") }}
{% for _ in plan.traits %}
    , coalesce(trait_{{ loop.index0 }}.said, '') as trait_{{ loop.index0 }}
{% endfor %}
from entries
{% for _ in plan.traits %}
left join step.trait_{{ loop.index0 }} as trait_{{ loop.index0 }} on id = trait_{{ loop.index0 }}.trait_of
{% endfor %}
