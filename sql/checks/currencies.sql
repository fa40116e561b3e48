-- One row for each of a source's first four currencies. With `amount`, only rows with a non-zero amount are read.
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
