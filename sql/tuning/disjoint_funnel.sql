-- A faster macro for kinds/funnel.sql, for funnels in which no row can fit two steps, so none needs marking as used.
-- Each step is taken as early as the step before allows, so only the middle steps need a list of all their times.
{% macro value(rows) %}
{% set taken = namespace(at="min(case when %s then %s end)" % (rows.steps[0], rows.time)) %}
{% for step in rows.steps[1:-1] %}
{% set times, each = "list(%s) filter (where %s)" % (rows.time, step), "step_%d_at" % (loop.index + 1) %}
{% set taken.at = "list_min(list_filter(%s, lambda %s: %s >= %s))" % (times, each, each, taken.at) %}
{% endfor %}
cast({{ taken.at }} <= max(case when {{ rows.steps[-1] }} then {{ rows.time }} end) as integer)
{% endmacro %}
