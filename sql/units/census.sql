-- One row per experiment, variant and day of entry, and per way in which its units are left out or saw other variants.
select experiment, variant, entry_day, listed, torn, seen, seen_before, cast(sum(units) as bigint) as units
from step.cells
group by experiment, variant, entry_day, listed, torn, seen, seen_before
