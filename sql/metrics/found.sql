-- One row per group of a step that holds percentiles.
select experiment, arm, cut, slice, phase, estimate, low, high, gap, lowest from step.{{ rows }}
