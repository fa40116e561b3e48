-- One row per experiment and unit that has any row to add up: its cell, and each of its totals.
select
    cell{{ ", weight" if plan.direct }}
{% for total in plan.measures.totals %}
{% if not plan.direct %}
    , cast(coalesce(total_{{ loop.index0 }}, 0) as double) as total_{{ loop.index0 }}
{% else %}
    , case when pick_{{ total.picks | join(" and pick_") }}
        then {{ "1e0" if total.value is none else "coalesce(value_%d, 0)" % total.value }} else 0 end
        as total_{{ loop.index0 }}
{% endif %}
{% endfor %}
{% for feed in plan.measures.totals | map(attribute="feed") | unique if not plan.direct %}
{{ "from" if loop.first else "full join" }} step.totals_{{ feed }}{{ " using (person, cell)" if not loop.first }}
{% else %}
from step.counted
{% endfor %}
