-- One row per cell whose units count, with one small number for its experiment, variant and phase.
-- The number is odd where the units count for a primary that may interact with another experiment.
select
    cell, experiment, arm, phase,
    cast(
        2 * dense_rank() over (order by experiment, arm, phase) + case experiment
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
