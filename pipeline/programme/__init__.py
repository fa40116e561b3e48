"""Which experiments a night has, and with which keys, once the config has met the history and the data."""

from pipeline.programme.roster import Programme, Roster, with_flags

__all__ = ["Programme", "Roster", "with_flags"]
