-- One row per group of amounts: its interpolated quantile, the 95% bounds that independent rows would give it,
-- and the gap to the nearest other amount. Stands for quantile_cont(amount, {{ q }}), which cannot spill to disk.
{% set keys = "experiment, arm, segment, segment_value, phase" %}
{% macro ranked(tally, order) %}
    select
        *,
        {{ q | literal }} * (amounts - 1) as estimate_at,
        greatest({{ q | literal }} - 1.96 * sqrt({{ (q * (1 - q)) | literal }} / amounts), 0) * (amounts - 1) as low_at,
        least({{ q | literal }} + 1.96 * sqrt({{ (q * (1 - q)) | literal }} / amounts), 1) * (amounts - 1) as high_at
    from (
        select
            *,
            sum(copies) over (partition by {{ keys }} order by {{ order }} rows unbounded preceding) as reached,
            sum(copies) over (partition by {{ keys }}) as amounts
        from {{ tally }}
    ) as running
{%- endmacro %}
-- Amounts are first counted in bands 1% wide, so that only the few bands near the quantile need sorting.
with banded as not materialized (
    select *, case when amount = 0 then 0 else sign(amount) * floor(100000 + 100 * ln(abs(amount))) end as band
    from step.{{ rows }}
),

band_tally as (
    select {{ keys }}, band, count(*) as copies, min(amount) as band_low, max(amount) as band_high
    from banded
    group by {{ keys }}, band
),

ranked_bands as (
{{ ranked("band_tally", "band") }}
),

bands as (
    select *, band_low < band_high and reached > floor(low_at) and reached - copies <= ceil(high_at) as is_near
    from ranked_bands
),

-- A band that is far from the quantile is reduced to its lowest amount, its highest amount and its count.
tally as (
    select {{ keys }}, amount, count(*) as copies
    from banded
    inner join bands using ({{ keys }}, band)
    where is_near
    group by {{ keys }}, amount
    union all
    select {{ keys }}, band_low, copies - cast(band_low < band_high as integer) as copies from bands
    where not is_near
    union all
    select {{ keys }}, band_high, 1 as copies from bands
    where not is_near and band_low < band_high
),

aimed as (
{{ ranked("tally", "amount") }}
),

neighbours as (
    select
        {{ keys }},
{% for aim in ("estimate", "low", "high") %}
        min(amount) filter (where reached > floor({{ aim }}_at)) as {{ aim }}_below,
        min(amount) filter (where reached > ceil({{ aim }}_at)) as {{ aim }}_above,
        min({{ aim }}_at - floor({{ aim }}_at)) as {{ aim }}_part,
{% endfor %}
        min(amount) as lowest,
        max(amount) filter (where reached <= floor(estimate_at)) as smaller,
        min(amount) filter (where reached - copies > ceil(estimate_at)) as larger
    from aimed
    group by {{ keys }}
)

select
    {{ keys }},
{% for aim in ("estimate", "low", "high") %}
    {{ aim }}_below + ({{ aim }}_above - {{ aim }}_below) * {{ aim }}_part as {{ aim }},
{% endfor %}
    coalesce(nullif(estimate_above - estimate_below, 0), least(estimate_below - smaller, larger - estimate_above), 0)
        as gap,
    lowest
from neighbours
