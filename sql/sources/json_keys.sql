-- One row per key that some JSON files' objects have: how it is spelt, and in which files.
with objects as (
    select distinct
        filename,
        json_keys(json) as spellings
    from read_json_objects({{ paths | text_list }}, format = 'auto', filename = true, hive_partitioning = false)
)

select distinct
    filename,
    unnest(spellings) as spelling,
    unnest(range(len(spellings))) as place
from objects
order by filename, place, spelling
