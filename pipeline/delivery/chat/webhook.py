"""Posts JSON to an incoming webhook. The URL is a secret, so error messages show only its host."""

import os
import re
import ssl
from functools import partial
from http.client import HTTPException, HTTPResponse
from time import monotonic
from urllib import request
from urllib.error import URLError
from urllib.parse import unquote, urlsplit

from pipeline import __version__
from pipeline.config.delivery import keeps_secrets
from pipeline.delivery.retries import (
    Handover,
    SendFailure,
    Unconfirmed,
    Undeliverable,
    is_retryable,
    redact,
    retry_after,
    unconfirmed,
    with_deadline,
    with_retries,
)
from pipeline.report.rendering.escaping import one_line

WAITS = (2.0, 8.0)
"""The seconds before each retry, unless the service asks for more."""

_GATEWAY_TIMEOUT = 504
# Teams's older connectors answer 200 whatever happens, and give the real status in the body.
_STATUS_IN_BODY = re.compile(r"endpoint returned HTTP error (\d{3})")


class _Refused(OSError):
    def __init__(self, status: int, words: str, wait: float) -> None:
        self.status, self.words, self.wait = status, words, wait


class Webhook:
    def __init__(self, key: str, address: str, timeout: float) -> None:
        """`key` is the config's key that holds the address, such as "slack.webhook"."""
        self._key, self._address, self._timeout = key, address, timeout

    def deliver(self, payload: bytes, reader: str, handover: Handover) -> dict[str, str]:
        """Post the payload, and return the reason if the reader did not get it."""
        try:
            url = self._url()
        except Undeliverable as error:
            return {reader: error.failure.text}

        def attempt(readers: list[str]) -> dict[str, SendFailure]:
            try:
                with handover(readers):
                    self._post(url, payload)
            except (OSError, Unconfirmed) as error:
                return {reader: self._explain(error, urlsplit(url).netloc)}
            return {}

        return with_retries(attempt, [reader], WAITS)

    def _url(self) -> str:
        def value(variable: re.Match[str]) -> str:
            if not (text := os.environ.get(variable[1], "").strip()):
                raise Undeliverable(f"{self._key} needs ${variable[1]}, which is not set. Set it where the job runs.")
            return text

        url = re.sub(r"\$\{(\w+)\}", value, self._address.strip())
        if not keeps_secrets(url):
            raise Undeliverable(
                f'{self._key} is not a webhook\'s address. Write it whole, from https:// on, or as "${{NAME}}" to take '
                "it from the environment."
            )
        return url

    def _post(self, url: str, payload: bytes) -> None:
        # Unlike urlopen, this follows no redirect, which would drop the payload and still end in a 200.
        opener = request.OpenerDirector()
        proxies = request.ProxyHandler(None if urlsplit(url).scheme == "https" else {})
        for handler in (proxies, request.HTTPHandler(), request.HTTPSHandler()):
            opener.add_handler(handler)
        headers = {"Content-Type": "application/json; charset=utf-8", "User-Agent": f"abreport/{__version__}"}
        deadline = monotonic() + self._timeout
        try:
            post = partial(opener.open, request.Request(url, payload, headers), timeout=self._timeout)
            answer: HTTPResponse = with_deadline(self._timeout, post)
            words = _body(answer, max(deadline - monotonic(), 0))
        except URLError:
            raise
        except (OSError, HTTPException):
            # urllib wraps what goes wrong while sending in a URLError, and not what goes wrong while waiting.
            raise Unconfirmed from None
        stated = _STATUS_IN_BODY.search(words)
        status = int(stated[1]) if stated else answer.status
        if status == _GATEWAY_TIMEOUT:
            raise Unconfirmed
        if status // 100 != 2:
            shown = one_line(redact(words, _secret_parts(url)))[:200]
            raise _Refused(status, shown, retry_after(answer.headers["Retry-After"]))

    def _explain(self, error: Exception, host: str) -> SendFailure:
        match error:
            case Unconfirmed():
                return unconfirmed(host)
            case _Refused(status=status):
                text = f"{host} refused the post: {status} {error.words}".rstrip(". ") + "."
                if is_retryable(status):
                    return SendFailure(text, True, error.wait)
                return SendFailure(
                    f"{text} Check that {self._key} is whole, and that its webhook and channel still exist."
                )
            case URLError(reason=ssl.SSLCertVerificationError() as cause):
                return SendFailure(
                    f"The certificate of {host} is not trusted, so nothing was sent: "
                    f"{cause.verify_message.rstrip('.')}. Name your own authority in $SSL_CERT_FILE."
                )
            case _:
                reason = getattr(error, "reason", error)
                return SendFailure(f"Cannot reach {host}: {getattr(reason, 'strerror', None) or reason}.", True)


def _body(answer: HTTPResponse, seconds: float) -> str:
    """Return the start of the response body. The status has already arrived, so a body that breaks off is ignored."""

    def read() -> bytes:
        with answer:
            return answer.read(4096)

    try:
        return with_deadline(seconds, read).decode(errors="replace")
    except (OSError, HTTPException):
        return ""


def _secret_parts(url: str) -> list[str]:
    """Return the URL's path and query, whole and in every piece that is long enough to be a secret."""
    path = url.split("/", 3)[3:]
    forms = [form for text in path for form in (text, unquote(text))]
    return [part for form in forms for part in (form, *re.split(r"[/?&=@%+]", form)) if len(part) >= 6]
