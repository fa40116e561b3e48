-- One row per cell whose units count: twice the number of its group, which is its experiment, variant and phase.
-- One is added where the units count for a primary that may interact with another experiment.
{% set groups = [] %}
{% for query in plan.experiments %}
{% set _ = groups.append("%d + arm * %d + phase" % (first_group[query.number], query.phases | length)) %}
{% endfor %}
select
    cell,
    cast(
        2 * ({{ groups | per_experiment }}) + case experiment
{% for question in questions if question.others %}
{% set primary = question.query.metrics[question.query.experiment.primary] %}
            when {{ question.query.number }}
                then cast(closed_windows >= {{ plan.closed_windows(primary.last_entry) }} as integer)
{% endfor %}
            else 0
        end as integer
    ) as overlap_group
from step.cell_segments
where segment = 0
