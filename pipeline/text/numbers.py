"""Numbers as readers see them: rounded to what the data supports, and never `nan`, "100%" sure or 1e+47.

Each function takes None too, and gives MISSING for it.
"""

import math
from collections.abc import Iterable
from datetime import date
from decimal import ROUND_DOWN, ROUND_UP, Decimal
from typing import TypeGuard

from pipeline.model.results import MetricFacts

MISSING = "—"
MINUS = "−"
UNBOUNDED = "too little data for a range"

_MOST_DECIMALS = 12
_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "KRW": "₩"}
# Not strftime: its names follow the locale, and the sentences around them are English.
_MONTHS = "January February March April May June July August September October November December"


def known(number: float | None) -> TypeGuard[float]:
    return number is not None and math.isfinite(number)


def _decimals(size: float, digits: int) -> int:
    """Return the decimal places at which `size` shows so many significant digits."""
    if not size:
        return 0
    exponent = int(f"{size:.{digits - 1}e}".partition("e")[2])
    return min(max(digits - 1 - exponent, 0), _MOST_DECIMALS)


def _supported(number: float, low: float | None, high: float | None, digits: int) -> int:
    """Return the decimal places that show two digits of the interval's half-width, or else `digits` of the number."""
    if known(low) and known(high) and high > low:
        return _decimals((high - low) / 2, 2)
    return _decimals(number, digits)


def _apart(number: float, decimals: int, *marks: float) -> int:
    """Add decimal places until the number is not rounded onto a mark from which it differs."""
    while decimals < _MOST_DECIMALS and any(
        not math.isclose(number, mark) and round(number, decimals) == round(mark, decimals) for mark in marks
    ):
        decimals += 1
    return decimals


def _written(number: float, decimals: int, *, signed: bool = False, before: str = "", after: str = "") -> str:
    sign = "" if not round(number, decimals) else MINUS if number < 0 else ("+" if signed else "")
    return f"{sign}{before}{abs(number):,.{decimals}f}{after}"


def _shortest(number: float, digits: int) -> int:
    """Return the fewest decimal places that show a number to so many digits, without trailing zeros."""
    return len(f"{number:.{_decimals(number, digits)}f}".partition(".")[2].rstrip("0"))


def plain(number: float | None, digits: int = 3) -> str:
    """Write a number with no unit and no interval: 1,234 or 0.0456 or 2.5."""
    return _written(number, _shortest(number, digits)) if known(number) else MISSING


def count(number: float | None, noun: str = "") -> str:
    """Write a count: 5,012 or, with a noun, "1 unit" or "5,012 units"."""
    if not known(number):
        return MISSING
    return f"{_written(number, 0)} {noun if number == 1 else noun and noun + 's'}".rstrip()


def percent(fraction: float | None, *, signed: bool = False) -> str:
    """Write a percentage that someone chose, such as a break-even, as they would: 1% or 31.2%."""
    if not known(fraction):
        return MISSING
    return _written(fraction * 100, _shortest(fraction * 100, 6), signed=signed, after="%")


def share(fraction: float | None) -> str:
    """Write an observed part of a whole: 49.8% or 0.03%. It reads 0% or 100% only when it is."""
    if not known(fraction):
        return MISSING
    return _written(fraction * 100, _apart(fraction * 100, 0 if fraction in (0, 1) else 1, 0, 100), after="%")


def rough_share(fraction: float) -> str:
    """Write a part of a whole for a sentence: 20% or 3.4%. It reads 0% or 100% only when it is."""
    return _written(fraction * 100, _apart(fraction * 100, _decimals(fraction * 100, 2), 0, 100), after="%")


def lift(
    fraction: float | None, low: float | None = None, high: float | None = None, *, bar: float = 0, signed: bool = True
) -> str:
    """Write a lift, +4.2%, as finely as its interval allows, and never rounded onto 0 or the `bar`."""
    if not known(fraction):
        return MISSING
    if abs(fraction) >= 1e4:
        return "over +1,000,000%" if fraction > 0 else f"below {MINUS}1,000,000%"
    decimals = _supported(fraction * 100, low and low * 100, high and high * 100, 2)
    if fraction in (0, -1):
        decimals = 0
    if abs(fraction) > 1e-9:
        decimals = _apart(fraction * 100, decimals, 0, bar * 100, -100)
    return _written(100 * (fraction if signed else abs(fraction)), decimals, signed=signed, after="%")


def span(low: str, high: str) -> str:
    """Join the two written ends of an interval, either of which may be MISSING."""
    if low == high == MISSING:
        return UNBOUNDED
    return f"{low} or higher" if high == MISSING else f"{high} or lower" if low == MISSING else f"{low} to {high}"


def lift_range(low: float | None, high: float | None, *, bar: float = 0) -> str:
    """Write a lift's interval: "+1.2% to +7.3%", or "+1.2% or higher" where an end is unbounded."""
    if low == -1 and high is None:
        return UNBOUNDED
    return span(lift(low, low, high, bar=bar), lift(high, low, high, bar=bar))


def chance(probability: float | None) -> str:
    """Write a probability: 62% or 99.4%. No amount of data makes it 0% or 100%."""
    if not known(probability):
        return MISSING
    if probability > 0.999:
        return "over 99.9%"
    if probability < 0.001:
        return "under 0.1%"
    return f"{probability:.{0 if 0.01 <= probability <= 0.99 else 1}%}"


def bayes_factor(factor: float | None) -> str:
    """Write a Bayes factor, rounded towards 1, so that 9.97 does not read as the 10 that it has not reached."""
    if not known(factor):
        return MISSING
    if factor >= 1e6:
        return "over 1,000,000"
    if factor < 1e-6:
        return "under 0.000001"
    exact = Decimal(f"{factor:.12g}")
    # A threshold such as 12.8 has three digits, and a factor that has passed it must read so.
    last_place = Decimal(1).scaleb(exact.adjusted() - (2 if 10 <= factor < 1000 else 1))
    return plain(float(exact.quantize(last_place, ROUND_DOWN if factor >= 1 else ROUND_UP)))


def odds(ratio: float | None) -> str:
    """Write odds: "4.2 to 1" or "1 to 4.2"."""
    if not known(ratio):
        return MISSING
    larger = max(ratio, 1 / max(ratio, 1e-9))
    written = plain(larger) if larger < 1.5 else bayes_factor(larger)
    return f"{written} to 1" if ratio >= 1 else f"1 to {written}"


def p_value(p: float | None) -> str:
    """Write a p-value, never rounded onto 0.05: 0.22, 0.0496 or < 0.0001."""
    if not known(p):
        return MISSING
    if p < 0.0001:
        return "< 0.0001"
    return f"{p:.{_apart(p, max(min(_decimals(p, 2), 4), 2), 0.05)}f}"


def p_equals(p: float | None) -> str:
    """Write a p-value for a sentence: "p = 0.22" or "p < 0.0001"."""
    written = p_value(p)
    return f"p {written}" if written.startswith("<") else f"p = {written}"


def value(
    number: float | None,
    metric: MetricFacts,
    low: float | None = None,
    high: float | None = None,
    *,
    change: bool = False,
    signed: bool = False,
) -> str:
    """Write a value in its metric's format, as finely as the interval allows. A percentage's `change` is in points."""
    if not known(number):
        return MISSING
    scale = _scale(metric)
    decimals = _supported(number * scale, low and low * scale, high and high * scale, 2 if change else 3)
    if metric.format == "percent" and number not in (0, 1):
        decimals = max(decimals, 1)
    return in_format(number, metric, decimals, change=change, signed=signed)


def _scale(metric: MetricFacts) -> int:
    return 100 if metric.format == "percent" else 1


def in_format(number: float, metric: MetricFacts, decimals: int, *, change: bool = False, signed: bool = False) -> str:
    """Write a value in its metric's format, to so many decimal places."""
    before, after = "", f" {metric.suffix.strip()}" if metric.suffix else ""
    if metric.format == "percent":
        after = " points" if change else "%"
    elif metric.currency:
        before = _SYMBOLS.get(metric.currency.upper(), metric.currency + (" " if metric.currency.isalpha() else ""))
        decimals = 2 if decimals == 1 else decimals
    return _written(number * _scale(metric), decimals, signed=signed, before=before, after=after)


def setting(number: float, metric: MetricFacts, beside: Iterable[float] = ()) -> str:
    """Write an exact value, such as a cap or an axis tick, with the decimals that it and those `beside` it need."""
    return in_format(number, metric, max(_shortest(each * _scale(metric), 12) for each in (number, *beside)))


def loss(number: float | None, metric: MetricFacts) -> str:
    """Write an expected loss, which is never quite 0 and is often too small to be worth its digits."""
    if known(number) and number * _scale(metric) < 0.0001:
        return "under " + in_format(0.0001 / _scale(metric), metric, 4, change=True)
    return value(number, metric, change=True)


def value_range(low: float | None, high: float | None, metric: MetricFacts, *, change: bool = False) -> str:
    """Write an interval in its metric's format."""
    first, last = (value(end, metric, low, high, change=change, signed=change) for end in (low, high))
    if MISSING not in (first, last) and " " in first and first.split()[-1] == last.split()[-1] and not metric.currency:
        first = first.partition(" ")[0]
    return span(first, last)


def day(when: date | None, *, year: bool = True, short: bool = False) -> str:
    """Write a date: 28 March 2026 or, with `short`, 28 Mar 2026."""
    if when is None:
        return MISSING
    month = _MONTHS.split()[when.month - 1]
    return f"{when.day} {month[:3] if short else month}" + (f" {when.year}" if year else "")


def day_from(tonight: date | None, when: date | None) -> str:
    """Write a date, with its year only where that is not tonight's."""
    return day(when, year=not (when and tonight and when.year == tonight.year))


def duration(days: float | None) -> str:
    """Write a duration in the largest unit that is whole: 7 days, 36 hours or 30 minutes."""
    if not known(days):
        return MISSING
    for noun, per_day in (("day", 1), ("hour", 24), ("minute", 1440)):
        if math.isclose(days * per_day, round(days * per_day)):
            return count(round(days * per_day), noun)
    return count(round(days * 86400), "second")


def listing(items: Iterable[str], joint: str = "and") -> str:
    """Join items for a sentence: "a, b and c"."""
    *first, last = list(items) or [""]
    return f"{', '.join(first)} {joint} {last}" if first else last
