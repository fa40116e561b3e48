-- One row per bucket and phase, over units with rows: the moments of how many of a unit's rows lie below the
-- control's quantile and of how many it has, and then the bucket's rows in each bin.
{% import "audit/hashing.sql" as hashing %}
with amounts as (
    select {{ hashing.unit_id(plan, ["phase", "amount"]) }} as hashed_id, phase, amount
    from step.quantile_rows_{{ quantile.name }}
    inner join step.cell_segments using (cell)
    where experiment = {{ query.number }} and arm = 0 and segment = 0
),

estimates as (
    select phase, estimate
    from step.percentiles_{{ quantile.name }}
    where experiment = {{ query.number }} and arm = 0 and segment = 0
),

placed as (
    select
        hashed_id,
        phase,
        {{ hashing.bucket(audit, "hashed_id") }} as bucket,
        bin,
        (1 + sign(estimate - amount)) / 2e0 as is_below
    from amounts
    inner join step.bins using (phase, amount)
    inner join estimates using (phase)
    cross join {{ hashing.deals(audit) }}
),

by_unit as (
    select bucket, phase, sum(is_below) as below, count(*) as size
    from placed
    group by bucket, phase, hashed_id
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
        var_pop(below) as var_below,
        covar_pop(below, size) as cov_below_size,
        var_pop(size) as var_size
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
