-- One row per experiment that has exposures without an id, with their number.
{% import "assignment/macros.sql" as assignment %}
select codes.experiment, cast(sum(exposures.weight) as bigint) as weight
from {{ assignment.coded_exposures(plan) -}}
where
    {{ assignment.exposed_at(plan) }} >= codes.opens_at
    and exposures.unit_id is null
group by codes.experiment
