-- One row per key: the one key that stands for all ids that differ from its own only in letter case.
select abreport_key, min(abreport_key) over (partition by lower(abreport_id)) as folded_key
from {{ known }}
