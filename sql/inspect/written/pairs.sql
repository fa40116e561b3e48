-- One row per pair of ids, named as the sources that it joins name them.
select {{ asked.key }} as {{ asked.unit }}, {{ asked.other_key }} as {{ asked.other_unit }}
from {{ asked.relation }}
