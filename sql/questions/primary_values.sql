-- One row per experiment, unit and period in which it has events: its value of that experiment's primary.
{% import "macros.sql" as macros %}
{% import "metrics/unit_value.sql" as unit_value %}
select
    unit_id, cell, own.experiment, own.arm, own.phase, own.segment_day as entry_day, period_days, period
{% for column in ("numerator", "denominator") %}
{% set place = loop.index0 %}
    , cast(case
    {% for question in questions %}
    {% for values, test in ((question.in_window, "= 0"), (question.in_period, "> 0")) if values | length > place %}
        when own.experiment = {{ question.query.number }} and period_days {{ test }}
            then {{ unit_value.capped(values[place], values[place].total) }}
    {% endfor %}
    {% endfor %}
        when true then 0
    end as double) as {{ column }}
{% endfor %}
{% for source in metrics.sources %}
{{ "from" if loop.first else "full join" }} step.period_totals_{{ source.name }}
{{- " using (unit_id, cell, period_days, period)" if not loop.first }}
{% endfor %}
inner join step.cell_segments as own using (cell)
{{ macros.join_caps(plan, "own.experiment") -}}
where own.segment = 0
