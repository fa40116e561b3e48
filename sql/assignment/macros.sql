-- Macros about exposures and entry, shared by the steps in assignment/, no_join/ and tuning/.
{% import "macros.sql" as macros %}
{% import "tuning/experiment_bits.sql" as bits %}

{% macro exposure_columns(plan, reader) %}
{% set table = reader.table %}
    {{ table.unit.sql if table.unit else "0" }} as unit_id
    , {{ macros.instant(reader, plan.origin) if table.time else "cast(null as timestamp)" }} as exposed_at
    , {{ "coalesce(cast(%s as double), 0)" % table.units if table.units else "1" }} as weight
{% for name, (owner, label) in plan.labels.items() %}
    , {{ label if owner is sameas reader else "''" }} as {{ name }}
{% endfor %}
{% for name, attribute in plan.attributes.items() if attribute.is_in_exposure %}
    , case when {{ attribute.condition }} then 'listed' else '' end as {{ name }}
{% endfor %}
{{ bits.columns(plan, reader) }}
{%- endmacro %}

{% macro is_exposure(plan, reader) %}
{% set queries = plan.experiments | selectattr("reader", "sameas", reader) | list %}
{{ macros.by_tonight(reader) }}{{ " and " ~ queries[0].where if queries | length == 1 and queries[0].where }}
{%- endmacro %}

{# A unit whose exposure has no time enters when its experiment starts. #}
{% macro exposed_at(plan) %}
{{ "coalesce(exposures.exposed_at, codes.opens_at)" if plan.has_untimed_exposures else "exposures.exposed_at" }}
{%- endmacro %}

{# Joins each exposure to its exposure code in every experiment that it belongs to. #}
{% macro coded_exposures(plan) %}
step.exposures as exposures
inner join step.exposure_codes as codes
    on {{ exposed_at(plan) }} < codes.closes_at
{% for word in plan.bit_words %}
        and exposures.{{ word }} = codes.{{ word }}
{% endfor %}
{% for label in plan.labels %}
        and exposures.{{ label }} is not distinct from codes.{{ label }}
{% endfor %}
{% endmacro %}

{# Gives the epoch microsecond from which tuning/first_exposures.sql counts the times that it packs. #}
{% macro origin(plan) %}
epoch_us({{ plan.origin | literal }})
{%- endmacro %}

{# Writes the two columns of a cell that depend on the time of entry. #}
{% macro entry_day_and_closed_windows(plan, time) %}
{{ macros.day(macros.shifted(time, plan.to_wall)) }} as entry_day,
    cast(
        0
{% for deadline in plan.deadlines %}
        + cast({{ time }} <= {{ deadline | literal }} as integer)
{% endfor %}
        as smallint
    ) as closed_windows
{%- endmacro %}
