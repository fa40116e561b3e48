-- One row per row of the parts that are new to the stage, with their numbers after those of the staged parts.
select read_parts.* replace (read_parts.abreport_part + {{ first }} as abreport_part)
from (
{{ query }}
) as read_parts
where read_parts.abreport_part in ({{ (added or [-1]) | literal }})
