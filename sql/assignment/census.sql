-- One row per experiment, variant, day of entry, reason for exclusion and set of variants seen, with its units.
{% set keys = "experiment, variant_code, entry_day, is_listed, several_variants, variants_seen, variants_seen_before" %}
select {{ keys }}, cast(sum(units) as bigint) as units
from step.cells
group by {{ keys }}
