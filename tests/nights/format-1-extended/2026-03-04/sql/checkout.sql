drop schema if exists step cascade;

create schema step;

create or replace view step.exposures as
-- One row per row of a source that holds its units' metrics too. `weight` is the number of units that it stands for.
select
    0 as unit_id
    , cast("day" as timestamp) as exposed_at
    , coalesce(cast(coalesce(case when "views" >= 0 and "views" % 1 = 0 then cast("views" as bigint) when not isnan("views") then error(replace('checkout: column ''views'' has {}, which is not a count of units. It must be a whole number from 0 up.', '{}', cast("views" as varchar))) end, 0) as double), 0) as weight
    , "variant" as variant_label
    , cast(("clicks") as double) as checkout_clicks
from "checkout (typed)"
where "day" < date '2026-03-05';

create or replace table step.exposure_labels as
-- One row per experiment and combination of variant and segment labels that its exposures hold.
with combinations as (
    select variant_label, sum(weight) as weight
    from step.exposures
    group by variant_label
),

experiments (experiment) as (
    values (0)
)

select
    experiment,
    weight,
    variant_label,
    coalesce(variant_label, '') as spelling
from combinations
cross join experiments
where true;

create or replace table step.exposure_codes as
-- One row per experiment, variant and combination of segment labels, with a small number that stands for them all.
-- The numbers follow the variants and then the labels, so that a tie at entry falls the same way every night.
-- `tie_rank` is lowest for the last real variant, and `variant_bit` lets a set of variants be one number.
with variants (experiment, spelling, variant_code, tie_rank, variant_bit, opens_at, closes_at) as (
    values
    (0, 'new', 1, 61, 2, timestamp '2026-03-01 00:00:00', timestamp '2026-03-05 00:00:00'),
    (0, 'old', 0, 62, 1, timestamp '2026-03-01 00:00:00', timestamp '2026-03-05 00:00:00')
),

labelled as (
    select
        *
    from step.exposure_labels
    inner join variants using (experiment, spelling)
)

select
    *,
    cast(row_number() over (
        order by experiment, variant_code
    ) as integer) as exposure_code
from labelled;

create or replace view step.entries as
-- One row per experiment and row of its source, which stands for `weight` units that saw one variant.
select
    exposures.unit_id,
    exposures.exposed_at as entered_at,
    codes.exposure_code,
    codes.variant_code as tied_variant,
    codes.variant_bit as variants_seen,
    0 as variants_seen_before,
    exposures.weight,
    cast(exposures.exposed_at as date) as entry_day,
    cast(
        0
        as smallint
    ) as closed_windows
    , exposures.checkout_clicks
from step.exposures as exposures
inner join step.exposure_codes as codes
    on exposures.exposed_at < codes.closes_at
        and exposures.variant_label is not distinct from codes.variant_label
where exposures.exposed_at >= codes.opens_at;

create or replace table step.cells as
-- One row per cell: the units that agree in all that decides whether and where they count.
with counted as (
    select
        exposure_code, entry_day, closed_windows, tied_variant, variants_seen, variants_seen_before,
        sum(weight) as units
    from step.entries
    group by exposure_code, entry_day, closed_windows, tied_variant, variants_seen, variants_seen_before
)

select
    cast(row_number() over () as integer) as cell,
    counted.*,
    experiment,
    variant_code,
    date_diff('day', entry_day, date '2026-03-04')
    + 5e-1 as days_in,
    tied_variant > variant_code as several_variants,
    false as is_listed
from counted
inner join step.exposure_codes using (exposure_code)
where units > 0;

create or replace table step.cell_segments as
-- One row per cell whose units count, and segment. Segment 0 is all units together, and is kept by day of entry.
-- Arm 0 is the control. Values that differ only in letter case or in how accents are composed are one, spelt the
-- commonest way. Past 20 values the rarest are grouped, and so is any so rare that it could point at a person.
with arms (experiment, variant_code, variant, arm, phase, first_day, day_after) as (
    values
    (0, 0, 'old', 0, 0, date '0001-01-01', date '9999-12-31'),
    (0, 1, 'new', 1, 0, date '0001-01-01', date '9999-12-31')
),

segments (segment) as (
    values (0)
),

labelled as (
    select
        cell, experiment, variant, arm, phase, entry_day, closed_windows, segment, units,
        coalesce(nullif(case segment
            when 0 then ''
        end, ''), '(none)') as written
    from step.cells
    inner join arms using (experiment, variant_code)
    cross join segments
    where entry_day >= first_day and entry_day < day_after and not is_listed and not several_variants
),

spellings as (
    select experiment, segment, written, lower(nfc_normalize(written)) as folded, sum(units) as units
    from labelled
    group by experiment, segment, written
),

merged as (
    select
        *,
        first_value(written) over (partition by experiment, segment, folded order by units desc, written asc)
            as spelling,
        sum(units) over (partition by experiment, segment, folded) as holders,
        sum(units) over (partition by experiment, segment) as everyone
    from spellings
),

ranked as (
    select *, dense_rank() over (partition by experiment, segment order by holders desc, spelling asc) as place
    from merged
),

grouped as (
    select
        experiment, segment, written,
        case
            when holders < 20 and holders < everyone / 100 and spelling <> '(none)' then '(other)'
            when max(place) over (partition by experiment, segment) <= 20 then spelling
            when place <= 20 and holders > 1 then spelling
            else '(other)'
        end as segment_value
    from ranked
)

select
    cell, experiment, variant, arm, segment, segment_value, phase, closed_windows,
    case when segment = 0 then entry_day end as segment_day
from labelled
inner join grouped using (experiment, segment, written);

create or replace view step.assignments as
-- One row per experiment and unit that is not left out: its variant, its entry and its cell.
with counted as (
    select cells.*, variant, arm, phase
    from step.cells as cells
    inner join step.cell_segments using (cell)
    where segment = 0
)

select entries.*, cell, experiment, variant, arm, phase, days_in
from step.entries as entries
inner join counted using (exposure_code, entry_day, closed_windows, tied_variant, variants_seen, variants_seen_before);

create or replace view step.unit_totals as
-- One row per experiment and row of its source that counts: each metric's total for the units that it stands for.
select
    unit_id, cell, weight
    , checkout_clicks as checkout_clicks_total
from step.assignments;

create or replace table step.unit_metrics as
-- One row per row of the source that counts, with a column for each metric: its total over the row's `weight` units.
-- A ratio is a variant's total numerator over its total denominator. A quantile ranks all of a variant's values.
select
    unit_id, variant, units.arm, units.phase, entered_at, weight
    , coalesce(checkout_clicks, 0e0)
        as "checkout_clicks"
from step.assignments as units
where units.experiment = 0;

-- One row per metric and variant: the units whose window has closed, and their mean, as in results.json.
select
    'checkout_clicks' as metric, variant, sum(weight) as units,
    sum("checkout_clicks")
    / nullif(sum(weight), 0) as mean
from step.unit_metrics
group by variant
order by metric, variant;

