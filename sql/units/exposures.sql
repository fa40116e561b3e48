-- One row per exposure, from every source of exposures. `matches` has a bit for each experiment that it is part of.
{% import "parts.sql" as parts %}
{% for reader in plan.exposures %}
{% set table = reader.table %}
{% set trials = plan.trials | selectattr("reader", "sameas", reader) | list %}
{% if not loop.first %}
union all
{% endif %}
select
    {{ parts.id(plan, table.unit) if table.unit else "0" }} as id,
    {{ parts.instant(reader, plan.origin) if table.time else "cast(null as bigint)" }} as happened,
    {{ "coalesce(cast(%s as double), 0)" % table.units if table.units else "1" }} as weight
{% for word in range(plan.words) %}
    , cast(0 as bigint)
    {% for trial in trials if trial.word == word %}
    + case when {{ trial.where or "true" }} then {{ trial.bit }} else 0 end
    {% endfor %}
    as matches_{{ word }}
{% endfor %}
{% for owner, label in plan.labels %}
    , {{ label if owner is sameas reader else "''" }} as label_{{ loop.index0 }}
{% endfor %}
{% for trait in plan.traits %}
{% if trait.inline %}
    , case when {{ trait.condition }} then 'listed' else '' end as trait_{{ loop.index0 }}
{% endif %}
{% endfor %}
{% if plan.direct %}
{{ parts.picks_and_values(plan.measures.feeds[0]) -}}
{% endif %}
{# A repeated exposure changes no entry, so events are spared the search for repeated keys. #}
from {{ reader.relation if plan.direct else table.relation }}
where {{ parts.by_tonight(reader) }}
{% if trials | length == 1 and trials[0].where %}
    and {{ trials[0].where }}
{% endif %}
{% endfor %}
