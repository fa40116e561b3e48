"""Rules that names are unique, and that each reference to a source, metric, prior or id column resolves."""

from collections.abc import Collection, Iterator
from datetime import date

from pipeline.config.faults import ConfigFault, Key, toml_value, unknown
from pipeline.config.prior import DEFAULT
from pipeline.config.project import ANY_FLAG, Config
from pipeline.config.values import fold


def faults(config: Config) -> Iterator[ConfigFault]:
    for table in ("sources", "metrics", "experiments", "lift_priors", "owners"):
        seen: dict[str, str] = {}
        for name in getattr(config, table):
            if (first := seen.setdefault(fold(name), name)) != name:
                yield ConfigFault(
                    (table, name), f"this differs from {toml_value(first)} only in case or spaces; rename one"
                )
    for key, what, name, choices in _references(config):
        if name is not None and name not in choices:
            yield ConfigFault(key, unknown(what, name, choices))
    yield from _links(config)
    yield from _priors(config)
    if ANY_FLAG in config.experiments and not config.experiments[ANY_FLAG].flag:
        yield ConfigFault(("discover",), 'name the column that holds the flags under [defaults]: flag = "experiment"')
    for name, owner in config.owners.items():
        if owner.to and not config.mail:
            yield ConfigFault(("owners", name, "to"), "mail needs a server; add a [mail] table")
    for name, source in config.sources.items():
        if source.table and not (source.database or config.engine.spark):
            yield ConfigFault(
                ("sources", name), "`table` needs a `database`, or engine.spark to look in Spark's catalog"
            )
        # In "data\new.csv", TOML reads \n as a line break.
        if source.path and min(source.path) < " ":
            yield ConfigFault(("sources", name, "path"), "write the path with / in place of \\")


def _references(config: Config) -> Iterator[tuple[Key, str, str | None, Collection[str]]]:
    for table in ("exclude", "links"):
        for place, item in enumerate(getattr(config, table)):
            yield (table, place, "source"), "source", item.source, config.sources
    for name, metric in config.metrics.items():
        yield ("metrics", name, "source"), "source", metric.source, config.sources
        yield ("metrics", name, "numerator"), "metric", metric.numerator, config.metrics
        yield ("metrics", name, "denominator"), "metric", metric.denominator, config.metrics
    for name, experiment in config.experiments.items():
        yield ("experiments", name, "source"), "source", experiment.source, config.sources
        yield ("experiments", name, "primary"), "metric", experiment.primary, config.metrics
        yield ("experiments", name, "lift_prior"), "prior", experiment.lift_prior, [DEFAULT, *config.lift_priors]
        for role in ("guardrails", "secondary"):
            for place, listed in enumerate(getattr(experiment, role)):
                yield ("experiments", name, role, place), "metric", listed, config.metrics


def _priors(config: Config) -> Iterator[ConfigFault]:
    starts: dict[date, str] = {}
    for name, prior in config.lift_priors.items():
        if fold(name) == DEFAULT:
            yield ConfigFault(("lift_priors", name), "that name stands for the built-in prior; choose another")
        if prior.start and (first := starts.setdefault(prior.start, name)) != name:
            yield ConfigFault(("lift_priors", name, "from"), f"{toml_value(first)} starts on the same day; remove one")


def _links(config: Config) -> Iterator[ConfigFault]:
    units = {fold(source.unit): source.unit for source in config.sources.values() if source.unit}
    pairs = [set(map(fold, link.ids)) for link in config.links]
    for place, link in enumerate(config.links):
        if len(pairs[place]) == 1:
            yield ConfigFault(
                ("links", place, "ids"),
                "a link joins two kinds of id; name two different columns. If both sources call theirs the same, "
                "rename one in an `sql` source",
            )
        elif pairs[place] in pairs[:place]:
            yield ConfigFault(
                ("links", place, "ids"), "another link joins the same ids; unite the two in one `sql` source"
            )
        for side, column in enumerate(link.ids):
            # Such a link would never apply, and the two kinds of id would be joined as if they were one.
            if fold(column) not in units:
                yield ConfigFault(
                    ("links", place, "ids", side),
                    f"there is no such `unit` in any source, and a link's ids are named as those are: "
                    f"{', '.join(units.values())}. If {link.source} spells that id otherwise, link through a source "
                    f'that renames it: sql = "select *, {column} as UNIT from {link.source}"',
                )
