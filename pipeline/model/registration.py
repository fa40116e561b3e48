"""Where an experiment's keys came from, and the flags that no experiment claims."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Registration:
    """Where an experiment's config came from on one night."""

    file: str | None = None
    """Its config file, relative to the main one's folder. None for a flag that `[discover]` found."""
    keys: dict[str, str] = field(default_factory=dict)
    """Its keys that a default can set, each with its value in TOML. A final or closed experiment keeps these."""
    inherited: tuple[str, ...] = ()
    """Those of the keys that came from `[defaults]`."""
    is_broken: bool = False
    """True if its config had an error, which is why it has no result."""


@dataclass(frozen=True, kw_only=True)
class UnregisteredFlag:
    """A live flag that has no experiment, and is not analysed."""

    name: str
    needs_split: bool = False
    """`[discover]` passed over it, because its units are not split evenly and it may be a rollout."""
