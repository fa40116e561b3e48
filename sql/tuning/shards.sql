-- No rows. Stands for no condition at all: where the units do not fit in memory, a step is run for a part at a time.
-- A shard is a part by the hash of the id. Once ids are numbers and rows are sorted by them, a part is a range.

{% macro in_shard(shard, id) %}
{{ " and hash(%s) %% %d = %d" % (id, shard.of, shard.number) if shard.of > 1 }}
{%- endmacro %}

{% macro where_in_shard(shard, id) %}
{{ "where true" ~ in_shard(shard, id) if shard.of > 1 }}
{%- endmacro %}

{# For a step that is stored in a file for each shard, and so is not read again for the others. #}
{% macro where_shard_is(shard) %}
where shard = {{ shard.number }}
{%- endmacro %}

{% macro in_range(key_range, key) %}
{{ "%s >= %d and %s < %d" % (key, key_range.start, key, key_range.stop) if key_range else "true" }}
{%- endmacro %}
