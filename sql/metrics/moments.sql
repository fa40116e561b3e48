-- One row per experiment, variant, slice, phase and ripeness (and day of entry, for all units together):
-- its units, each value's mean, the sums of products about the means, and each sum's lowest value.
{% set values = plan.measures.values %}
{% set pairs = plan.measures.pairs %}
{% set cell = plan.cell | join(", ") %}
{% set keys = "experiment, arm, cut, slice, phase, cut_day, ripeness" %}
with unit_values as (
    select
        {{ cell }}{{ ", weight" if plan.direct }}
{% for value in values %}
{% set total = "total_%d" % value.total %}
    {% if value.binary and not plan.counts %}
        , least({{ total }}, 1)
    {%- elif value.ceiling is not none %}
        , least({{ total }}, ceiling_{{ value.ceiling }}.estimate)
    {%- elif value.limit is not none %}
        , least({{ total }}, {{ value.limit | literal }})
    {%- else %}
        , {{ total }}
    {%- endif %} as x_{{ loop.index0 }}
{% endfor %}
    from step.unit_totals as totals
{% for _ in plan.measures.ceilings %}
    left join step.ceiling_{{ loop.index0 }} as ceiling_{{ loop.index0 }}
        on totals.experiment = ceiling_{{ loop.index0 }}.experiment
{% endfor %}
),

-- Where all units have one value it is taken as it is, since the rounding of a sum would pass for a difference.
by_cell as (
    select
        {{ cell }},
        cast({{ "sum(weight)" if plan.direct else "count(*)" }} as double) as n
{% for value in values %}
{% set x = "x_%d" % loop.index0 %}
    {% if loop.index0 in plan.measures.sums %}
        , case when min({{ x }}) = max({{ x }}) then min({{ x }}) else avg({{ x }}) end as mean_{{ loop.index0 }}
        , min({{ x }}) as lowest_{{ loop.index0 }}
    {% else %}
        , sum({{ x }}) / {{ "sum(weight)" if plan.direct else "count(*)" }} as mean_{{ loop.index0 }}
    {% endif %}
{% endfor %}
{% for left, right in pairs %}
        , {{ "var_pop(x_%d)" % left if left == right else "covar_pop(x_%d, x_%d)" % (left, right) }}
            as spread_{{ loop.index0 }}
{% endfor %}
    from unit_values
    {% if plan.direct %}
    where weight > 0
    {% endif %}
    group by {{ cell }}
),

-- Cells are pooled as distances from one of their means, so that a large mean does not swamp a small variance.
anchored as (
    select
        *
{% for _ in values %}
        , min(mean_{{ loop.index0 }}) over (partition by {{ keys }}) as anchor_{{ loop.index0 }}
{% endfor %}
    from by_cell
    inner join step.slices using ({{ cell }})
)

select
    {{ keys }},
    sum(n) as n
{% for _ in values %}
{% set at = loop.index0 %}
    , min(anchor_{{ at }}) + sum(n * (mean_{{ at }} - anchor_{{ at }})) / sum(n) as mean_{{ at }}
{% endfor %}
{% for left, right in pairs %}
{% set x, y = "(mean_%d - anchor_%d)" % (left, left), "(mean_%d - anchor_%d)" % (right, right) %}
    , sum(n * (spread_{{ loop.index0 }} + {{ x }} * {{ y }})) - sum(n * {{ x }}) * sum(n * {{ y }}) / sum(n)
        as scatter_{{ loop.index0 }}
{% endfor %}
{% for at in plan.measures.sums %}
    , min(lowest_{{ at }}) as lowest_{{ at }}
{% endfor %}
from anchored
group by {{ keys }}
