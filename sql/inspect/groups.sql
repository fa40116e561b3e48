-- One row per experiment: how often units in one group have different variants, and how often they would by chance.
-- Both are sums of Gini impurities. If groups such as accounts were randomised, the first is near 0.
{% import "inspect/macros.sql" as macros %}
with exposed as (
    select
        {{ "lower(trim(%s))" % macros.text(asked.experiment) if asked.experiment else "''" }} as experiment,
        {{ macros.text(asked.key) }} as id,
        min(lower(trim({{ macros.text(asked.variant) }}))) as variant
    from {{ asked.relation }}
    where {{ macros.text(asked.variant) }} is not null
    group by all
),

members as (
    select
        {{ macros.text(asked.other_key) }} as id,
        min({{ macros.text(asked.group) }}) as group_id,
        min({{ macros.text(asked.group) }}) = max({{ macros.text(asked.group) }}) as has_one_group
    from {{ asked.other_relation }}
    group by all
),

cells as (
    select experiment, group_id, variant, count(*) as units, count(*) filter (where has_one_group) as nested_units
    from exposed
    left join members using (id)
    group by all
),

within_groups as (
    select experiment, sum(units) - 1 as further_units, sum(units) - sum(units * units) / sum(units) as impurity
    from cells
    where group_id is not null
    group by experiment, group_id
),

arms as (
    select experiment, sum(units) as units, sum(nested_units) as nested_units
    from cells
    group by experiment, variant
),

overall as (
    select
        experiment,
        sum(nested_units) / sum(units) as nested_share,
        1 - sum(units * units) / (sum(units) * sum(units)) as chance_to_differ
    from arms
    group by experiment
)

select experiment, nested_share, sum(impurity) as observed, sum(further_units) * chance_to_differ as by_chance
from within_groups
inner join overall using (experiment)
group by experiment, nested_share, chance_to_differ
