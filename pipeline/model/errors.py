"""The faults that a user can mend. Each is shown as its message alone, never as a traceback."""


class AbreportError(Exception):
    """A fault whose message names the cause and the fix."""

    exit_status = 1

    def __init__(self, message: str, *, public: str | None = None) -> None:
        super().__init__(message)
        self.public = message if public is None else public
        """The message for pages and results.json: without raw cells, ids or absolute paths. Neither holds a secret."""


class ConfigError(AbreportError):
    """The config or the call is wrong, and no data had to be read to see it."""

    exit_status = 2


class DataError(AbreportError):
    """Data could not be read, or does not fit the config."""


class TooLargeError(DataError):
    """The work does not fit in memory, even by spilling."""
