-- One row per experiment and unit: its first exposure from the start on, and the variants that it saw. It replaces
--     select unit_id, min(exposed_at) as entered_at, arg_min(exposure_code, (exposed_at, exposure_code)), ...
--     group by unit_id, experiment
-- A time and a code are packed into one integer, so that the first exposure is a plain minimum, with no ties.
-- `tied_variant` is the last variant seen at that same moment. If it is not the first, the unit saw two at once.
{% import "assignment/macros.sql" as assignment %}
{% set codes = plan.profile.code_range %}
{% macro in_span(sql) %}
{{ "case when is_in_span then %s end" % sql if plan.has_earlier_exposures else sql }}
{%- endmacro %}
with packed as (
    select
        unit_id,
        experiment,
{% if plan.has_earlier_exposures %}
        min(earlier_at) as exposed_before_start_at,
{% endif %}
        min({{ in_span("microseconds_in * %d + exposure_code" % codes) }}) as first_time_and_code,
        min({{ in_span("microseconds_in * 64 + tie_rank") }}) as first_time_and_tie,
        bit_or({{ in_span("variant_bit") }}) as variants_seen,
        {{ "bit_or(case when not is_in_span then variant_bit end)" if plan.has_earlier_exposures else "0" }}
            as variants_seen_before
    from step.coded_exposures
    group by unit_id, experiment
)

select
    unit_id,
    experiment,
    make_timestamp({{ assignment.origin(plan) }} + cast(
        cast(first_time_and_tie - first_time_and_tie % 64 as {{ "hugeint" if plan.needs_int128 else "bigint" }}) // 64
        as bigint
    )) as entered_at,
    cast(first_time_and_code % {{ codes }} as integer) as exposure_code,
    cast(62 - first_time_and_tie % 64 as tinyint) as tied_variant,
{% if plan.has_earlier_exposures %}
    exposed_before_start_at,
{% endif %}
    variants_seen,
    coalesce(variants_seen_before, 0) as variants_seen_before
from packed
where first_time_and_code is not null
