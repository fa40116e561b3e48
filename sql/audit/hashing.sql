-- No rows: how units fall into buckets. Each deal hashes them anew, and its buckets are numbered after the last one's.

{% macro deals(audit) %}
(values {% for deal in range(audit.deals) %}({{ deal }}){{ ", " if not loop.last }}{% endfor %}) as deals (deal)
{%- endmacro %}

{% macro bucket(audit, unit) %}
deal * {{ audit.buckets }} + cast(
    (hash(concat({{ audit.seed }}, ':', deal, ':', {{ unit }})) % {{ audit.buckets }} + {{ audit.buckets }})
    % {{ audit.buckets }} as integer
)
{%- endmacro %}

{# Rows that are units need have no ids. Those that tie in this order are alike, so every run gets the same buckets. #}
{% macro unit_id(plan, columns) %}
{{ "row_number() over (order by %s)" % columns | join(", ") if plan.needs_no_join else plan.id_of("unit_id") }}
{%- endmacro %}
