"""[owners.NAME]: who gets the digest of one owner's experiments."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from pipeline.config.mail import Recipients
from pipeline.config.values import Section, Text, as_word


class Owner(Section):
    """The readers of the experiments that have this `owner`."""

    to: Recipients = ()
    """Addresses, which are reached through the server in [mail]."""
    slack: Text | None = Field(default=None, repr=False)
    """A Slack webhook. ${NAME} comes from the environment."""
    teams: Text | None = Field(default=None, repr=False)
    """A Microsoft Teams webhook."""
    when: Annotated[Literal["always", "changes"], BeforeValidator(as_word)] | None = None
    """With "changes", a message is sent only on nights with news. Default: as in [mail], [slack] or [teams]."""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not (self.to or self.slack or self.teams):
            raise ValueError("add `to`, `slack` or `teams`")
        return self
