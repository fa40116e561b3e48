"""Size limits of a config. They are far above real use, so a config that exceeds one is refused as a likely mistake."""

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
