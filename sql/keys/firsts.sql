-- One row per key among the suspects: the earliest, and of those the same one every night. A row without a key stays.
{% import "parts.sql" as parts %}
{% set table = reader.table %}
{% set read = [table.time, table.unit] | select | map(attribute="sql") | list + [table.units] | select | list %}
select *
from {{ table.relation }}
where
    {{ parts.by_tonight(reader) }}
    and hash({{ table.key.sql }}) in (select suspects.key_hash from step.suspects_{{ reader.number }} as suspects)
qualify
    coalesce(cast({{ table.key.sql }} as varchar), '') = ''
    or row_number() over (
        partition by {{ table.key.sql }}
        {% for trial in plan.trials if trial.reader is sameas reader and trial.where and not table.time %}
            , {{ trial.where | expression }}
        {% endfor %}
        order by {{ table.key.sql }}
        {% for column in read + table.ids.values() | map(attribute="sql") | sort + table.labels.values() | sort
            + table.conditions.values() | sort + table.numbers.values() | sort %}
            , {{ column | expression }} nulls last
        {% endfor %}
    ) = 1
