-- One row per kind of exposure: an experiment, a variant and segment values, under one small number.
-- The numbers follow the variants and then the values, so that a tie at entry falls the same way every night.
with variants (experiment, spelling, variant, rank_as_rival, variant_bit, opens, closes) as (
    values
    {% for trial in plan.trials %}
    {% set names = plan.found.names[trial.name] %}
    {% for spelling, code in (names.codes or {"": 62}).items() %}
    ({{ [
        trial.number, spelling, code, 62 - code if code < names.rivals else 63, 2 ** code, plan.opens(trial), trial.closes
    ] | literal }}){{ "," if not loop.last }}
    {%- endfor %}{{ "," if not loop.last }}
    {% endfor %}
),

labelled as (
    select
        *
    {% for place in range(plan.segments) %}
        , coalesce(trim(case experiment
        {% for trial in plan.trials %}
            {% set origin, number = trial.segments[place] if place < trial.segments | length else ("none", 0) %}
            when {{ trial.number }} then {{ "label_%d" % number if origin == "label" else "''" }}
        {% endfor %}
        end), '') as own_segment_{{ place }}
    {% endfor %}
    from step.seen
    inner join variants using (experiment, spelling)
)

select
    *,
    cast(row_number() over (
        order by experiment, variant
        {% for place in range(plan.segments) %}
            , own_segment_{{ place }}
        {% endfor %}
    ) as integer) as kind
from labelled
