"""How the sources fit together: which holds the exposures, and how the others join it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from pipeline.aggregation.inspection import Inspector
from pipeline.commands.init import vocabulary as known
from pipeline.commands.init.roles import Roles, best, is_named_outcome
from pipeline.model.errors import DataError
from pipeline.text import numbers


@dataclass(frozen=True)
class Layout:
    exposures: Roles
    others: list[Roles]
    """Those with an id, which may join the exposures."""
    links: list[dict[str, Any]]
    apart: list[Roles]
    """Further experiments, each whole in one source."""

    @property
    def sources(self) -> list[Roles]:
        return [self.exposures, *self.others, *self.apart]


def arrange(sources: list[Roles], variant: str | None) -> Layout:
    def score(roles: Roles) -> tuple[bool, bool, float, int]:
        is_named = known.says(roles.name, known.EXPOSURES)
        return (
            bool(roles.variant) and is_named,
            bool(roles.variant and roles.unit),
            roles.variant_score,
            -roles.profile.rows,
        )

    exposures = max(sources, key=score)
    if not exposures.variant:
        columns = "; ".join(
            f"{roles.profile.origin} has {numbers.listing(column.name for column in roles.profile.columns[:30])}"
            for roles in sources
        )
        problem = f"There is no column {variant!r}" if variant else "No column looks like one of variants"
        raise DataError(f"{problem}. Name it with --variant COLUMN, or add the file of exposures. {columns}.")
    rest = [roles for roles in sources if roles is not exposures]
    # A summary without ids, beside the rows that it sums up, is no further experiment.
    alike = [roles for roles in rest if bool(roles.unit) == bool(exposures.unit)]
    apart = [roles for roles in alike if _is_whole_experiment(roles) and _is_whole_experiment(exposures)]
    if not exposures.unit:
        return Layout(exposures, [], [], apart)
    others = [_joining(roles, exposures.unit.name) for roles in rest if roles.unit and roles not in apart]
    links = {link["ids"][1]: link for link in _links(exposures, others)}
    return Layout(exposures, others, list(links.values()), apart)


def _is_whole_experiment(roles: Roles) -> bool:
    return bool(roles.variant and not roles.event and (not roles.unit or any(map(is_named_outcome, roles.rest))))


def _joining(roles: Roles, unit: str) -> Roles:
    """With the exposures' own kind of id first, where it has that."""
    same = roles.id_named(unit)
    return replace(roles, ids=tuple(sorted(roles.ids, key=lambda column: column != same)))


def _links(exposures: Roles, others: list[Roles]) -> Iterator[dict[str, Any]]:
    assert exposures.unit
    for roles in others:
        assert roles.unit
        ids = [exposures.unit.name, roles.unit.name]
        if not roles.id_named(ids[0]) and not known.says(ids[1], "^id$"):
            pairs = (each for each in (*others, exposures) if set(ids) <= {column.name for column in each.ids})
            if pair := next(pairs, None):
                yield {"source": pair.name, "ids": ids}


def repeated_key(inspector: Inspector, roles: Roles) -> str | None:
    """A column of row ids, if some rows repeat and agree on all that is counted. An order's several lines do not."""
    profile = roles.profile
    columns = (column for column in profile.columns if column != roles.unit and column.distinct > profile.rows / 2)
    key = best(columns, lambda column: known.rank(column.name, known.KEYS))
    if not (key and roles.unit):
        return None
    counted = [key, roles.unit, roles.event, roles.variant, *(column for column in roles.rest if column.is_number)]
    names = [column.name for column in counted if column]
    ((filled, keys, rows),) = inspector.ask("repeats", relation=profile.relation, key=key.name, columns=names)
    return key.name if filled > keys == rows else None
