-- One row per bucket and phase, over units with rows: the moments of how many of a unit's rows lie below the
-- control's quantile and of how many it has, and then the bucket's rows in each bin.
{% import "audit/hashing.sql" as hashing %}
with amounts as (
{% if plan.direct %}
    select row_number() over (order by phase, amount) as person, phase, amount
    from step.quantile_rows_{{ number }}
    inner join step.slices using (cell)
    where experiment = {{ trial.number }} and arm = 0 and cut = 0
{% else %}
    select person, phase, amount, bucket
    from step.quantile_rows_{{ number }}
    inner join step.dealt_{{ trial.number }} using (person, cell)
{% endif %}
),

estimates as (
    select phase, estimate
    from step.quantile_{{ number }}
    where experiment = {{ trial.number }} and arm = 0 and cut = 0
),

placed as (
    select
        person,
        phase,
        {{ hashing.bucket(audit, "person") if plan.direct else "bucket" }}{{ " as bucket" if plan.direct }},
        bin,
        (1 + sign(estimate - amount)) / 2e0 as is_below
    from amounts
    inner join step.bins_{{ trial.number }}_{{ number }} using (phase, amount)
    inner join estimates using (phase)
{% if plan.direct %}
    cross join {{ hashing.deals(audit) }}
{% endif %}
),

by_unit as (
    select bucket, phase, sum(is_below) as below, count(*) as size
    from placed
    group by bucket, phase, person
),

by_bin as (
    select bucket, phase, bin, count(*) as copies
    from placed
    group by bucket, phase, bin
),

moments as (
    select
        bucket,
        phase,
        count(*) as n,
        avg(below) as mean_below,
        avg(size) as mean_size,
        var_pop(below) as spread_below,
        covar_pop(below, size) as spread_both,
        var_pop(size) as spread_size
    from by_unit
    group by bucket, phase
),

histograms as (
    select
        bucket,
        phase
{% for bin in range(2 * audit.marks + 1) %}
        , max(case when bin = {{ bin }} then copies else 0 end) as bin_{{ bin }}
{% endfor %}
    from by_bin
    group by bucket, phase
)

select *
from moments
inner join histograms using (bucket, phase)
