-- One row per experiment, variant and combination of segment labels, with an integer `exposure_code` for it.
-- Codes are ordered by variant and then by label, so that simultaneous exposures resolve the same way every night.
-- `tie_rank` orders the variants in reverse, with names that cannot be variants last.
-- `variant_bit` is the variant's bit in the bit sets of the variants that a unit saw.
with variants (experiment, spelling, variant_code, tie_rank, variant_bit, opens_at, closes_at) as (
    values
    {% for query in plan.experiments %}
    {% set variants, is_last = plan.profile.variants[query.name], loop.last %}
    {% for spelling, code in (variants.codes or {"": 62}).items() %}
    {% set tie_rank = 62 - code if code < variants.possible_variants else 63 %}
    {% set row = [query.number, spelling, code, tie_rank, 2 ** code, plan.opens_at(query), query.closes_at] %}
    ({{ row | literal }}){{ "," if not (is_last and loop.last) }}
    {% endfor %}
    {% endfor %}
),

labelled as (
    select
        *
    {% for segment in plan.segments %}
        , coalesce(trim({{ segment.labels | per_experiment }}), '') as exposed_{{ segment.name }}
    {% endfor %}
    from step.exposure_labels
    inner join variants using (experiment, spelling)
)

select
    *,
    cast(row_number() over (
        order by experiment, variant_code
        {% for segment in plan.segments %}
            , exposed_{{ segment.name }}
        {% endfor %}
    ) as integer) as exposure_code
from labelled
