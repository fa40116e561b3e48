-- One row per variant{{ " and day" if "time" in asked.shared }}: its visits, and how many people ordered.
{% set typed = {
    "experiment": "cast(%s as varchar)", "variant": "lower(trim(cast(%s as varchar)))", "time": "cast(%s as date)"
} %}
with counted_visits as (
    select
{% for name, (_, sql) in asked.shared.items() %}
        {{ typed[name] % sql }} as {{ name }},
{% endfor %}
        sum({{ asked.units }}) as units
    from {{ asked.other_relation }}
    group by all
),

first_orders as (
    select
{% for name, (sql, _) in asked.shared.items() %}
{% set cell = typed[name] % sql %}
        {{ "min(%s)" % cell if name == "time" and asked.key else cell }} as {{ name }}{{ "," if not loop.last }}
{% endfor %}
    from {{ asked.relation }}
{% if asked.key %}
    group by {{ asked.key }}{% for name in asked.shared %}{{ ", %d" % loop.index if name != "time" }}{% endfor %}

{% endif %}
),

counted_buyers as (
    select *, count(*) as buyers from first_orders
    group by all
)

select counted_visits.*, coalesce(counted_buyers.buyers, 0) as buyers
from counted_visits
left join counted_buyers using ({{ asked.shared | join(", ") }})
