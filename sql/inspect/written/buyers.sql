-- One row per variant{{ " and day" if asked.day }}: its visits, and how many people ordered.
with counted_visits as (
    select
{% for name, (_, sql) in asked.shared.items() %}
        {{ sql }} as {{ name }},
{% endfor %}
        sum({{ asked.units }}) as units
    from {{ asked.other_relation }}
    group by all
),

first_orders as (
    select
{% for name, (sql, _) in asked.shared.items() %}
        {{ "min(%s)" % sql if name == "day" and asked.key else sql }} as {{ name }}{{ "," if not loop.last }}
{% endfor %}
    from {{ asked.relation }}
{% if asked.key %}
    group by {{ asked.key }}{% for name in asked.shared %}{{ ", %d" % loop.index if name != "day" }}{% endfor %}

{% endif %}
),

counted_buyers as (
    select *, count(*) as buyers from first_orders
    group by all
)

select counted_visits.*, coalesce(counted_buyers.buyers, 0) as buyers
from counted_visits
left join counted_buyers using ({{ asked.shared | join(", ") }})
