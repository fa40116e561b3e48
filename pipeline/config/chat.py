"""[slack] and [teams]: the incoming webhooks that receive the digest and alerts."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from pipeline.config.mail import WebAddress
from pipeline.config.values import Section, Text, as_word


class Chat(Section):
    webhook: Text | None = Field(default=None, repr=False)
    """The address that gets the digest. ${NAME} comes from the environment."""
    alert_webhook: Text | None = Field(default=None, repr=False)
    """The address that gets the detail of errors and failed checks."""
    when: Annotated[Literal["always", "changes"], BeforeValidator(as_word)] = "always"
    """With "changes", a message is sent only on nights with news."""
    base_url: WebAddress | None = None
    """Where the reports folder is served. Default: that of [mail]."""
    timeout: float = Field(default=60, gt=0, le=3600)
    """Seconds to wait for the whole of the service's answer."""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not (self.webhook or self.alert_webhook):
            raise ValueError('add webhook = "${NAME}", and set NAME to the incoming webhook\'s address')
        return self
