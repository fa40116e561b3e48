-- No rows. Stands for a `union all` of each experiment's exposures, which would scan their source once for each.
-- Instead every exposure is read once, and gets one bit for each experiment whose `where` it meets.
-- An experiment whose `where` holds a column equal to a text needs no bit: that column is one of its labels.

{% macro columns(plan, reader) %}
{% for word, bits in plan.bit_words.items() %}
    , cast(0 as bigint)
    {% for number, bit in bits.items() if plan.experiments[number].reader is sameas reader %}
    + case when {{ plan.experiments[number].where or "true" }} then {{ bit }} else 0 end
    {% endfor %}
    as {{ word }}
{% endfor %}
{% endmacro %}

{# Whether a row with these bits is part of `experiment`. #}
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
