-- One row per experiment and spelling of a variant. The result stops one past the limit, which shows it was exceeded.
select experiment, spelling, cast(sum(weight) as bigint) as weight, count(*) as exposure_codes
from step.exposure_labels
group by experiment, spelling
qualify row_number() over (partition by experiment order by spelling) <= {{ most }} + 1
