-- One row per experiment and unit with events in one source: its counts, its sums, and the funnels that it passed.
{% import "parts.sql" as parts %}
{% set timed = plan.measures.feeds[number].route.reader.table.time %}
select
    person,
    cell
{% for total in plan.measures.totals %}
{% if total.feed == number %}
{% if total.picks | length > 1 %}
    {# Each step is taken as early as the one before allows, so only the steps in between need all their times. #}
    {% set time = "happened" if timed else "0" %}
    , cast(
    {% for _ in total.picks[1:-1] %}
        list_min(list_filter(list({{ time }}) filter (where {{ parts.counts(plan, total, loop.revindex) }}),
            lambda reached_{{ loop.revindex }}: reached_{{ loop.revindex }}
            >=
    {% endfor %}
        min({{ time }}) filter (where {{ parts.counts(plan, total) }}){{ "))" * (total.picks | length - 2) }}
        <= max({{ time }}) filter (where {{ parts.counts(plan, total, -1) }})
    as integer)
{%- elif total.value is none %}
    , count(*) filter (where {{ parts.counts(plan, total) }})
{%- else %}
    , sum(value_{{ total.value }}) filter (where {{ parts.counts(plan, total) }})
{%- endif %} as total_{{ loop.index0 }}
{% endif %}
{% endfor %}
from step.events_{{ number }}
group by person, cell
