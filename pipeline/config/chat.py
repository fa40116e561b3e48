"""[slack] and [teams]: the incoming webhooks that are told."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from pipeline.config.values import Section, Text, as_word


class Chat(Section):
    webhook: Text
    """The address that gets the digest. ${NAME} comes from the environment."""
    alert_webhook: Text | None = None
    """The address that gets the detail of errors and failed checks."""
    when: Annotated[Literal["always", "changes"], BeforeValidator(as_word)] = "always"
    """With "changes", a message is sent only on nights with news."""
