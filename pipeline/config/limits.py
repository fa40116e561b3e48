"""Limits well above real use. Past them a config is more likely a slip than a plan, and is refused at once."""

FILE_BYTES = 5_000_000
FILES = 2_000
SOURCES = 500
METRICS = 2_000
EXPERIMENTS = 2_000
METRICS_AN_EXPERIMENT = 200
VARIANTS = 50
SEGMENTS = 12
PHASES = 50
STEPS = 20
DAYS = 3_650
YEARS = range(1970, 2200)
