"""Parses the groups and options of `compare`, as typed on the command line or passed from Python."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pipeline.model.errors import ConfigError
from pipeline.text.parsing import MOST_UNITS, read_count, read_number, read_share, rounding

Values = str | Sequence[float]
"""hits/total, rate%/total or mean~sd/n, or the same as a tuple."""
Groups = str | Mapping[str, Values] | Sequence[str]

_MOST_GROUPS = 100
_FORMS = "Write NAME=hits/total, such as ad1=2/42 or ad1=2.5%/48k, or NAME=mean~sd/n, such as camera=30.14~0.48/10."


@dataclass(frozen=True)
class TypedGroup:
    """One group's summary statistics. `scatter` is the sum of squared deviations from the mean."""

    name: str
    n: int
    mean: float
    scatter: float
    is_rate: bool
    rounding: float = 0.0
    """The largest possible error in a rate that was typed rounded, as in 2.5% or 1.3k/48k."""

    def towards(self, rate: float) -> "TypedGroup":
        """Return the group with its rate moved as close to `rate` as its rounding allows."""
        if not self.rounding:
            return self
        nearest = min(max(rate, self.mean - self.rounding), self.mean + self.rounding)
        return _rate(self.name, self.n, round(nearest * self.n))


def _rate(name: str, n: int, hits: int, slack: float = 0.0) -> TypedGroup:
    return TypedGroup(name, n, hits / n, hits * (n - hits) / n, is_rate=True, rounding=slack)


def groups(given: Iterable[Groups]) -> list[TypedGroup]:
    parsed: list[TypedGroup] = []
    for each in given:
        if isinstance(each, Mapping):
            parsed += [_group(str(name), values) for name, values in each.items()]
        else:
            texts = each if isinstance(each, list | tuple) else [each]
            parsed += [_group(*str(text).rpartition("=")[::2]) for text in texts]
    if not parsed:
        raise ConfigError(f"There are no groups to compare. {_FORMS}")
    if len(parsed) > _MOST_GROUPS:
        raise ConfigError(f"{len(parsed)} groups are too many to compare. Give at most {_MOST_GROUPS}.")
    for index, group in enumerate(parsed):
        if any(group.name.casefold() == other.name.casefold() for other in parsed[:index]):
            raise ConfigError(f"Two groups are named {group.name}. Give each its own name.")
        if group.is_rate != parsed[0].is_rate:
            raise ConfigError(
                f"{parsed[0].name} and {group.name} are a rate and a mean, which cannot be compared. "
                "Write every group as hits/total, or every group as mean~sd/n."
            )
    return parsed


def _group(name: str, values: Values) -> TypedGroup:
    if not (name := name.strip()):
        raise ConfigError(f"“{values}” has no name. {_FORMS}")
    where = f"{name}={values}"
    if isinstance(values, str):
        match = re.fullmatch(r"([^~±/]+)(?:[~±]([^~±/]+))?/([^~±/]+)", values)
        parts: list[object] = [part for part in match.groups() if part is not None] if match else []
    else:
        parts = list(values) if isinstance(values, Iterable) else []
    if len(parts) not in (2, 3):
        raise ConfigError(f"{where} cannot be read. {_FORMS}")

    n = read_count(parts[-1], where, "the number of units", _FORMS)
    if not n:
        raise ConfigError(f"{where} has no units. The number after the slash must be 1 or more.")
    if len(parts) == 2 and str(parts[0]).strip().endswith("%"):
        return _from_percentage(name, str(parts[0]).strip(), n, where)
    if len(parts) == 2:
        hits = read_count(parts[0], where, "the number of hits", _FORMS)
        if hits > n:
            raise ConfigError(f"{where} has more hits ({hits}) than units ({n}). Write hits/total, or mean~sd/n.")
        return _rate(name, n, hits, (rounding(parts[0], where) + hits / n * rounding(parts[1], where)) / n)
    mean, deviation = (read_number(part, where) for part in parts[:2])
    if deviation < 0:
        raise ConfigError(
            f"{where} has a negative standard deviation ({parts[1]}). Write mean~sd/n, with sd 0 or more."
        )
    return TypedGroup(name, n, mean, deviation**2 * (n - 1), is_rate=False)


def _from_percentage(name: str, percentage: str, n: int, where: str) -> TypedGroup:
    rate, slack = read_share(percentage, where), rounding(percentage, where)
    if not 0 <= rate <= 1:
        raise ConfigError(f"{where}: a rate is from 0% to 100%, not “{percentage}”. For an amount, write mean~sd/n.")
    hits = round(rate * n)
    # The tolerance is twice the rounding error, since some dashboards truncate digits.
    if abs(hits / n - rate) > 2 * slack:
        raise ConfigError(
            f"{where}: no whole number of hits is {percentage} of {n:,}. Check both, or write hits/total."
        )
    return _rate(name, n, hits, slack)


def against(given: str | float, *, rates: bool) -> float:
    value = (read_share if rates else read_number)(given, "--against")
    if rates and not 0 < value < 1:
        raise ConfigError(f"--against is “{given}”. For a rate, write a value between 0 and 1, such as 0.8 or 80%.")
    return value


def prior(given: str | Sequence[float] | None, *, rates: bool) -> tuple[float, ...] | None:
    if given is None:
        return None
    parts = given.strip("[]() ").split(",") if isinstance(given, str) else given if isinstance(given, Iterable) else []
    numbers = tuple(read_number(part, "--prior") for part in parts)
    sizes = numbers if rates else numbers[1:]
    if len(numbers) != (2 if rates else 4) or not all(0 <= size <= MOST_UNITS for size in sizes):
        form = (
            "For rates, write a,b of a Beta prior, such as 1,1"
            if rates
            else "For means, write m,p,a,b of a Normal-Gamma prior, such as 30,0.01,1,0.2"
        )
        raise ConfigError(
            f"--prior is “{given}”. {form}, where {'each is' if rates else 'p, a and b are'} from 0 to 1e12."
        )
    return numbers
