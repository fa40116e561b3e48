"""For sql/audit."""

seed = 0
buckets = 100
deals = 2
marks = 2
smallest_share = 0.5
