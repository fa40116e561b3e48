-- One row per unit of an experiment's control, and deal: the unit's bucket and its values.
{% import "parts.sql" as parts %}
{% import "audit/hashing.sql" as hashing %}
{% set totals = plan.measures.totals %}
with control as (
    select cell, experiment, phase, ripeness
    from step.slices
    where experiment = {{ trial.number }} and arm = 0 and cut = 0
),

control_totals as (
{% if plan.direct %}
    -- Rows need have no ids. Those that tie in this order are alike, so the buckets are the same on every run.
    select *, row_number() over (order by {{ (["phase"] + numbered("total_", totals | length)) | join(", ") }}) as id
    from step.unit_totals
    inner join control using (cell)
{% else %}
    select
        id, person, cell, control.experiment, phase, control.ripeness
    {% for _ in totals %}
        , cast(coalesce(total_{{ loop.index0 }}, 0) as double) as total_{{ loop.index0 }}
    {% endfor %}
    from (
        select id, {{ "person" if plan.numbered else "id as person" }}, cell
        from step.counted
    {% if plan.numbered %}
        inner join step.people using (id)
    {% endif %}
    ) as units
    inner join control using (cell)
    {% for feed in totals | map(attribute="feed") | unique %}
    left join step.totals_{{ feed }} using (person, cell)
    {% endfor %}
{% endif %}
)

select
    {{ "id as person" if plan.direct else "person" }},
    cell,
    control_totals.phase,
    ripeness,
    {{ hashing.bucket(audit, "id") }} as bucket
{{ parts.unit_values(plan) -}}
from control_totals
{% for _ in plan.measures.ceilings %}
left join step.ceiling_{{ loop.index0 }} as ceiling_{{ loop.index0 }}
    on control_totals.experiment = ceiling_{{ loop.index0 }}.experiment
{% endfor %}
cross join {{ hashing.deals(audit) }}
