"""Failure handling that all channels share: timeouts, retries, error texts, and the redaction of secrets."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from threading import Thread
from time import sleep
from typing import TypeVar

Result = TypeVar("Result")

Handover = Callable[[list[str]], AbstractContextManager[object]]
"""A context manager around sending a message to these readers.

The block must end normally only if the server accepted the message, and with an OSError only if it certainly did not.
"""

_HEAD_START = 1.0
"""Extra seconds, so that a silent server meets the socket's own timeout first, which tells if anything was sent."""

LONGEST_WAIT = 120
"""The longest wait in seconds. A server that asks for more is left until the next `send`."""


@dataclass(frozen=True)
class SendFailure:
    text: str
    temporary: bool = False
    wait: float = 0
    """The seconds that the server asked the client to wait before a retry."""


class Undeliverable(Exception):
    """Nothing was sent, for a reason that is already worded for the user."""

    def __init__(self, text: str, *, temporary: bool = False, wait: float = 0) -> None:
        self.failure = SendFailure(text, temporary, wait)


class Unconfirmed(Exception):
    """The message was transmitted, but the server never replied, so it may or may not arrive."""


def unconfirmed(server: str) -> SendFailure:
    # An unconfirmed message is not retried now, since a server that is merely slow would deliver every copy.
    return SendFailure(f"{server} did not confirm the message, so it may or may not arrive. A rerun sends it again.")


def with_deadline(seconds: float, work: Callable[[], Result]) -> Result:
    """Run `work`, or raise TimeoutError at the deadline. A socket's own timeout restarts with every byte."""
    outcome: Future[Result] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    # An executor would wait for its thread when the program ends.
    Thread(target=attempt, daemon=True).start()
    return outcome.result(seconds + _HEAD_START)


def with_retries(
    attempt: Callable[[list[str]], dict[str, SendFailure]], readers: Sequence[str], waits: Sequence[float]
) -> dict[str, str]:
    """Retry temporary failures after each of the `waits`. Return the reason for each reader who got nothing."""
    failures = attempt(list(readers))
    for wait in waits:
        waiting = [reader for reader, failure in failures.items() if failure.temporary]
        if not waiting:
            break
        asked = max(failures[reader].wait for reader in waiting)
        if asked > LONGEST_WAIT:
            return _in_words(failures, f"It asks for a wait of {asked:,.0f} seconds, so run `abreport send` later.")
        sleep(max(wait, asked))
        failures = {reader: failure for reader, failure in failures.items() if reader not in waiting} | attempt(waiting)
    return _in_words(failures, f"Tried {len(waits) + 1} times.")


def _in_words(failures: dict[str, SendFailure], given_up: str) -> dict[str, str]:
    return {
        reader: f"{failure.text} {given_up}" if failure.temporary else failure.text
        for reader, failure in failures.items()
    }


def is_retryable(http_status: int) -> bool:
    return http_status in (408, 429) or http_status >= 500


def retry_after(header: str | None) -> float:
    """Return the seconds in a Retry-After header. Slack and Microsoft never send a date there."""
    return float(header) if header and header.strip().isdecimal() else 0


def redact(text: str, secrets: Iterable[str]) -> str:
    """Redact the secrets from a server's reply, since some servers echo what they were sent."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "***")
    return text
