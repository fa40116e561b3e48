-- One row per experiment that has exposures without an id.
{% import "parts.sql" as parts %}
select kinds.experiment, cast(sum(exposures.weight) as bigint) as weight
from step.exposures as exposures
inner join step.kinds as kinds
    on {{ parts.same_kind(plan) -}}
where
    {{ parts.happened(plan) }} >= kinds.opens
    and (exposures.id is null{{ " or exposures.id = ''" if not plan.whole_ids }})
group by kinds.experiment
