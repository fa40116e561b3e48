"""The export formats of analytics tools that `init` recognises, which tools.toml describes."""

import tomllib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

from pipeline.commands.init.vocabulary import words


@dataclass(frozen=True, kw_only=True)
class Identity:
    """The id fields with which a person's events from before and after login are put together."""

    ids: Sequence[str]
    """A row belongs to the first of these that it has. The last is in every export."""
    anonymous: Sequence[str]
    """The id from before login. A row that belongs to another id shows that the two are one person."""
    anonymous_prefix: str | None = None
    """The prefix that an anonymous id has when it appears in one of the `ids`."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """For an event that gives its person another id, the field of that id."""


@dataclass(frozen=True, kw_only=True)
class Tool(Identity):
    """One analytics tool's export: the fields that hold each role, in order of preference."""

    name: str
    time: str
    event: Sequence[str]
    exposures: Sequence[str]
    """The names of the events that say who saw which variant."""
    experiment: Sequence[str]
    variant: Sequence[str]
    amounts: Sequence[str]
    """The fields of amounts, and the field of their currency."""
    segments: Sequence[str]
    key: Sequence[str] = ()
    price_quantity_revenue: Sequence[str] = ()
    """The three fields, where revenue is the price times the quantity in rows that have a price."""
    groups: Sequence[str] = ()
    """Ids of accounts, which may be what was randomised."""
    timezone: str | None = None
    """The zone of its times, where they name none."""
    prefixes: Mapping[str, str] = field(default_factory=dict)
    """For a field of `variant` whose values start with the experiment, a regular expression for that start."""
    unassigned: str | None = None
    """A regular expression for the variant of those outside an experiment. Of only two variants, it is the control."""
    noise: str = "^$"
    """A regular expression for the events that are not worth measuring."""
    caution: str | None = None

    @property
    def group_fields(self) -> list[str]:
        """Its own `groups`, and those that a team may add to the properties of an exposure."""
        holder = self.variant[0].partition(".")[0]
        names = ("account", "company", "org", "organization", "team", "tenant", "workspace")
        return [*self.groups, *(f"{holder}.{name}{end}" for name in names for end in ("_id", "Id"))]

    @property
    def fields(self) -> list[str]:
        lists = (self.event, self.ids, self.anonymous, self.key, self.experiment, self.variant, self.segments)
        details = (*self.amounts, *self.price_quantity_revenue, *self.aliases.values(), *self.group_fields)
        return [self.time, *(name for names in lists for name in names), *details]

    def fits(self, columns: Collection[str]) -> bool:
        return all(find_columns(wanted, columns) for wanted in ([self.time], self.event, self.ids[-1:]))

    def may_fit(self, top_level: Collection[str]) -> bool:
        """Return whether the tool would fit, assuming that these columns hold the nested fields that it expects."""
        return self.fits([*top_level, *(name for name in self.fields if name.partition(".")[0] in top_level)])


@cache
def tools() -> list[Tool]:
    described = tomllib.loads((files(__package__) / "tools.toml").read_text(encoding="utf-8"))
    return [Tool(**tool) for tool in described["tool"]]


def find_columns(fields: Iterable[str], columns: Collection[str]) -> list[str]:
    """Return the columns that hold the fields, also as a warehouse flattens them: anonymousId as anonymous_id."""
    flattened = {words(column): column for column in columns if "." not in column}
    holders = (name if name in columns else flattened.get(words(name)) for name in fields)
    return list(dict.fromkeys(filter(None, holders)))
