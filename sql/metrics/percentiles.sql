-- One row per group of amounts: its interpolated quantile, the 95% bounds that independent rows would give it,
-- and the gap to the nearest other amount. Sorting spills to disk, which the built-in quantiles cannot.
{% set keys = "experiment, arm, cut, slice, phase" %}
with tallied as (
    select {{ keys }}, amount, count(*) as copies
    from step.{{ rows }}
    group by {{ keys }}, amount
),

running as (
    select
        *,
        sum(copies) over (partition by {{ keys }} order by amount rows unbounded preceding) as reached,
        sum(copies) over (partition by {{ keys }}) as amounts
    from tallied
),

aimed as (
    select
        *,
        {{ q | literal }} * (amounts - 1) as estimate_at,
        greatest({{ q | literal }} - 1.96 * sqrt({{ (q * (1 - q)) | literal }} / amounts), 0) * (amounts - 1) as low_at,
        least({{ q | literal }} + 1.96 * sqrt({{ (q * (1 - q)) | literal }} / amounts), 1) * (amounts - 1) as high_at
    from running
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
    lowest,
    coalesce(nullif(estimate_above - estimate_below, 0), least(estimate_below - smaller, larger - estimate_above), 0)
        as gap
from neighbours
