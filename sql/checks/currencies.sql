-- One row for each of the first few currencies in a source: in all its rows, or in those that have a metric's amount.
{% set time = reader.table.time %}
select distinct nfc_normalize({{ label }}) as currency_code
from {{ reader.table.relation }}
where
    lower({{ label }}) not in ('null', 'na', 'n/a', 'nan', 'none', '\n', '-', '(not set)')
    {% if amount %}
    and case when {{ where }} then {{ amount }} end <> 0
    {% if time %}
    and {{ time.sql }} < {{ reader.bound(until) | literal }}
    {% if since %}
    and {{ time.sql }} >= {{ reader.bound(since) | literal }}
    {% endif %}
    {% endif %}
    {% endif %}
order by currency_code
limit 4
