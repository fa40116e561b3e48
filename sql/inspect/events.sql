-- One row per kind of event, the commonest first: in how many of its rows each column is filled.
with spellings as (
    select
        cast({{ asked.key | name }} as varchar) as spelling,
{% for column, is_text in asked.columns.items() %}
        count({{ "nullif(%s, '')" % quoted(column) if is_text else quoted(column) }}) as column_{{ loop.index }},
{% endfor %}
        count(*) as spelt_rows
    from {{ asked.relation }}
    group by {{ asked.key | name }}
)

select
    first(spelling order by spelt_rows desc, spelling asc) as event_kind,
{% for _ in asked.columns %}
    sum(column_{{ loop.index }}) as filled_{{ loop.index }},
{% endfor %}
    sum(spelt_rows) as all_rows
from spellings
where spelling <> ''
group by lower(trim(spelling))
order by all_rows desc, event_kind asc
