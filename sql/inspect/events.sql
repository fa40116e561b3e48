-- One row per kind of event, the commonest first: in how many of its rows each column is filled.
select
    mode(cast({{ asked.key | name }} as varchar)) as event_kind,
{% for column in asked.columns %}
    count(nullif(cast({{ column | name }} as varchar), '')) as column_{{ loop.index }},
{% endfor %}
    count(*) as all_rows
from {{ asked.relation }}
where cast({{ asked.key | name }} as varchar) <> ''
group by lower(trim(cast({{ asked.key | name }} as varchar)))
order by all_rows desc, event_kind asc
