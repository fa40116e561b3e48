-- One row per experiment, variant and day of entry, and per way in which its units are left out or saw other variants.
{% set keys = "experiment, variant_code, entry_day, is_listed, several_variants, variants_seen, variants_seen_before" %}
select {{ keys }}, cast(sum(units) as bigint) as units
from step.cells
group by {{ keys }}
