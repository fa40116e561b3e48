-- Macros that hash units into buckets. Each deal hashes them anew, and numbers its buckets after the previous deal's.

{% macro deals(audit) %}
(values {% for deal in range(audit.deals) %}({{ deal }}){{ ", " if not loop.last }}{% endfor %}) as deals (deal)
{%- endmacro %}

{% macro bucket(audit, unit) %}
deal * {{ audit.buckets }} + cast(
    (hash(concat({{ audit.seed }}, ':', deal, ':', {{ unit }})) % {{ audit.buckets }} + {{ audit.buckets }})
    % {{ audit.buckets }} as integer
)
{%- endmacro %}

{# Data with one row per unit may have no ids, so its rows are numbered. Tied rows are alike, so results repeat. #}
{% macro unit_id(plan, columns) %}
{{ "row_number() over (order by %s)" % columns | join(", ") if plan.needs_no_join else plan.id_of("unit_id") }}
{%- endmacro %}
