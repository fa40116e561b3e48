-- One row per band of unit keys, in order, with its first key and its exposures. Key ranges are split between bands.
select unit_id // {{ width }} * {{ width }} as first_key, count(*) as exposures
from step.exposures
where unit_id is not null
group by 1
order by 1
