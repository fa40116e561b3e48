"""[report]: how pages look."""

from pipeline.config.values import Section


class Look(Section):
    templates: str | None = None
    """A folder whose templates replace the built-in ones of the same name."""
    logo: str | None = None
    """A picture for the head of each page."""
    colour: str | None = None
    """The accent colour, such as "#3b5bdb"."""
