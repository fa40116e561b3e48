-- One row per metric and variant: the units whose window has closed, and their mean, as in results.json.
with variants as (
    select distinct arm, variant from step.cell_segments
)

{% for name, metric in query.metrics.items() %}
{% if not loop.first %}
union all
{% endif %}
select
    {{ name | literal }} as metric, variant, sum(n) as units,
{% if metric.quantile %}
    min(estimate) as mean
{% else %}
    sum(n * mean_{{ metric.values.value.name }})
    / nullif(sum(n{{ " * mean_" ~ metric.values.denominator.name if "denominator" in metric.values }}), 0) as mean
{% endif %}
from step.moments as moments
inner join variants on moments.arm = variants.arm
{% if metric.quantile %}
left join step.percentiles_{{ metric.quantile.name }} as quantiles
    on moments.arm = quantiles.arm and quantiles.segment = 0 and quantiles.phase = {{ -1 if plan.has_phases else 0 }}
{% endif %}
where moments.segment = 0 and closed_windows >= {{ plan.closed_windows(metric.last_entry) }}
group by variant
{% endfor %}
order by metric, variant
