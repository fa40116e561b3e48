-- Macros for the kind `funnel`: 1 for a unit that takes every step in order, using a different row for each step.
-- Rows with the same time may be taken in any order.
-- Each step takes the earliest unused row that fits it. In a tie, it takes the row that fits the fewest steps.
-- list_min(list_transform([x], lambda name: ...)) is only a way to bind x to a name inside an expression.
{% import "tuning/disjoint_funnel.sql" as disjoint %}
{% macro value(rows) %}
{% if rows.steps_are_disjoint %}
{{ disjoint.value(rows) }}
{% else %}
list_min(list_transform([list_transform(
    list({
        'happened_at': {{ rows.time }},
        'steps': [{% for step in rows.steps %}coalesce({{ step }}, false){{ ", " if not loop.last }}{% endfor %}]
    }) filter (where ({{ rows.steps | join(") or (") }})),
    lambda event, place: {
        'happened_at': event.happened_at,
        'fits': len(list_filter(event.steps, lambda step: step)),
        'place': place,
        'steps': event.steps
    }
)], lambda events:
{% for _ in rows.steps %}
    list_min(list_transform([list_min(list_filter(events, lambda event:
        event.steps[{{ loop.index }}]
    {% for earlier in range(1, loop.index) %}
        and event.happened_at >= step_{{ earlier }}_row.happened_at and event.place <> step_{{ earlier }}_row.place
    {% endfor %}
    ))], lambda step_{{ loop.index }}_row:
{% endfor %}
    cast(step_{{ rows.steps | length }}_row is not null as integer)
{{ "))" * (rows.steps | length + 1) }}
{% endif %}
{% endmacro %}
