-- One row per exposure and experiment that it belongs to, with integers in place of its time and its labels.
{% import "macros.sql" as macros %}
{% import "assignment/macros.sql" as assignment %}
select
    exposures.unit_id,
    cast(codes.experiment as smallint) as experiment,
    codes.exposure_code,
    codes.tie_rank,
    cast(codes.variant_bit as bigint) as variant_bit,
    {{ assignment.exposed_at(plan) }} >= codes.opens_at as is_in_span,
{% if plan.has_earlier_exposures %}
    case when exposures.exposed_at < codes.opens_at and codes.tie_rank < 63 then exposures.exposed_at end as earlier_at,
{% endif %}
    -- Times before the earliest start all become -1. Their size is not needed, and could overflow when packed.
    cast(
        greatest(epoch_us({{ assignment.exposed_at(plan) }}) - {{ assignment.origin(plan) }}, -1)
        as {{ "decimal(38, 0)" if plan.needs_int128 else "bigint" }}
    ) as microseconds_in
from {{ assignment.coded_exposures(plan) | trim }}
where exposures.unit_id is not null {{ macros.in_range(plan, "exposures.unit_id") }}
