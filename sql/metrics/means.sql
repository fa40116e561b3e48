-- One row per metric and variant: the units whose window has closed, and their mean, as in results.json.
{% for name, metric in query.metrics.items() %}
{% set columns = query.columns[name] %}
{% if not loop.first %}
union all
{% endif %}
select
    {{ name | literal }} as metric, variant, sum(weight) as units,
{% if metric.quantile %}
    min(estimate) as mean
{% else %}
    sum({{ columns.value | name }})
    / nullif(sum({{ columns.denominator | name if "denominator" in columns else "weight" }}), 0) as mean
{% endif %}
from step.unit_metrics{{ " as units" if metric.quantile }}
{% if metric.quantile %}
left join step.percentiles_{{ metric.quantile.name }} as quantiles
    on units.arm = quantiles.arm and segment = 0 and quantiles.phase = {{ -1 if plan.has_phases else 0 }}
{% endif %}
{% if metric.last_entry != plan.as_of_end %}
where entered_at <= {{ metric.last_entry | literal }}
{% endif %}
group by variant
{% endfor %}
order by metric, variant
