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
