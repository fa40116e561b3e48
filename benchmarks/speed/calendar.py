"""The days, segments and windows of the benchmark, apart from its generator, which a peer need not import."""

from datetime import date, timedelta

FIRST_DAY = date(2026, 2, 1)
DAYS = 42
START, END = FIRST_DAY + timedelta(14), FIRST_DAY + timedelta(34)
AS_OF = FIRST_DAY + timedelta(DAYS - 1)
SEGMENTS = ("device", "country")
WITHOUT_WINDOW = ("views", "carts", "errors", "orders", "takings")
"""With mixed windows, these metrics count to the experiment's end. All others count for 7 days."""
