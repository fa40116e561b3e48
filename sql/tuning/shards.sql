-- No rows. Stands for no condition at all: where the units do not fit in memory, each step is run once for each shard.

{% macro in_shard(shard, id) %}
{{ " and hash(%s) %% %d = %d" % (id, shard.of, shard.number) if shard.of > 1 }}
{%- endmacro %}

{% macro where_in_shard(shard, id) %}
{{ "where true" ~ in_shard(shard, id) if shard.of > 1 }}
{%- endmacro %}
