-- Macros that replace a `union all` of each experiment's exposures, which would scan the source once per experiment.
-- Instead every exposure is read once, and gets one bit for each experiment whose `where` it meets.
-- An experiment whose `where` is just column = 'text' needs no bit, because that column is read as a label.

{% macro columns(plan, reader) %}
{% for word, bits in plan.bit_words.items() %}
    , cast(0 as bigint)
    {% for number, bit in bits.items() if plan.experiments[number].reader is sameas reader %}
    + case when {{ plan.experiments[number].where or "true" }} then {{ bit }} else 0 end
    {% endfor %}
    as {{ word }}
{% endfor %}
{% endmacro %}

{# Tests whether a row's bits include that of `experiment`. #}
{% macro is_in_experiment(plan) %}
{% if plan.bit_words %}
case experiment
    {% for word, bits in plan.bit_words.items() %}
    {% for number, bit in bits.items() %}
    when {{ number }} then ({{ word }} & {{ bit }}) > 0
    {% endfor %}
    {% endfor %}
end
{%- else %}
true
{%- endif %}
{% endmacro %}
