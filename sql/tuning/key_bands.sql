-- One row per band of keys, in order: its first key and its exposures. Ranges of keys are cut between bands.
select unit_id // {{ width }} * {{ width }} as first_key, count(*) as exposures
from step.exposures
where unit_id is not null
group by 1
order by 1
