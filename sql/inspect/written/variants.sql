-- One row per row of each variant's file.
{% for variant, relation in asked.relations.items() %}
{% if not loop.first %}
union all by name
{% endif %}
select *, {{ variant | literal }} as {{ asked.variant }} from {{ relation }}
{% endfor %}
