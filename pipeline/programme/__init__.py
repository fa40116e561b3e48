"""Works out each night's experiments and their keys from the config, the stored nights and the flags in the data."""

from pipeline.programme.roster import Programme, Roster, with_roster

__all__ = ["Programme", "Roster", "with_roster"]
