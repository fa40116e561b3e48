"""[mail]: who is told, and through which server."""

from pydantic import Field

from pipeline.config.values import Section


class Mail(Section):
    sender: str = Field(alias="from")
    to: tuple[str, ...]
    host: str
