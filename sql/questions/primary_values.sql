-- One row per experiment, unit and period in which the unit has events, with its value of the experiment's primary.
{% import "macros.sql" as macros %}
{% import "metrics/unit_value.sql" as unit_value %}
select
    unit_id, cell, own.experiment, own.arm, own.phase, own.segment_day as entry_day, period_days, period
{% for column in ("numerator", "denominator") %}
{% set place = loop.index0 %}
{% set in_window, in_period = [], [] %}
{% for question in questions %}
{% for span, choices in (("in_window", in_window), ("in_period", in_period)) %}
{% set values = question[span] if question else () %}
{% set value = values[place] if values | length > place else none %}
{% set _ = choices.append(unit_value.capped(value, value.total) if value else "0") %}
{% endfor %}
{% endfor %}
    , cast(case
        when period_days = 0 then {{ in_window | per_experiment("own.experiment") }}
        else {{ in_period | per_experiment("own.experiment") }}
    end as double) as {{ column }}
{% endfor %}
{% for source in metrics.sources %}
{{ "from" if loop.first else "full join" }} step.period_totals_{{ source.name }}
{{- " using (unit_id, cell, period_days, period)" if not loop.first }}
{% endfor %}
inner join step.cell_segments as own using (cell)
{{ macros.join_caps(plan, "own.experiment") -}}
where own.segment = 0
