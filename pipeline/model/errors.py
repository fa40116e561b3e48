"""The faults that a user can mend. Each is shown as its message alone, never as a traceback."""


class AbreportError(Exception):
    """A fault whose message names the cause and the fix."""

    exit_status = 1


class ConfigError(AbreportError):
    """The config or the call is wrong, and no data had to be read to see it."""

    exit_status = 2


class DataError(AbreportError):
    """Data could not be read, or does not fit the config."""


class TooLargeError(DataError):
    """The work does not fit in memory, even by spilling."""
