"""Hand one message to an SMTP server, and say exactly who did not get it."""

import os
import smtplib
import ssl
import time
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.config.mail import PASSWORD_VARIABLE, Mail, addresses
from pipeline.model.errors import AbreportError

WAITS = (2.0, 8.0)
"""Seconds before each further try."""

Handover = Callable[[list[str]], AbstractContextManager[object]]
"""Wraps the handing over of the message to these recipients. It ends without an error only if the server took it."""


@dataclass(frozen=True)
class Fault:
    text: str
    temporary: bool = False


class Unconfirmed(Exception):
    """The message went out, and no answer came."""


def deliver(
    mail: Mail, folder: Path, message: bytes, recipients: Sequence[str], handover: Handover = nullcontext
) -> dict[str, str]:
    """Send the message, trying again while a fault is temporary. Returns the reason for each recipient left without."""
    faults: dict[str, Fault] = {}
    waiting = list(recipients)
    for wait in (0.0, *WAITS):
        if waiting:
            time.sleep(wait)
            faults = {name: fault for name, fault in faults.items() if name not in waiting}
            faults |= _attempt(mail, folder, message, waiting, handover)
            waiting = [name for name, fault in faults.items() if fault.temporary]
    tries = f" Tried {len(WAITS) + 1} times."
    return {name: _without_password(fault.text, mail) + tries * fault.temporary for name, fault in faults.items()}


def _attempt(mail: Mail, folder: Path, message: bytes, recipients: list[str], handover: Handover) -> dict[str, Fault]:
    refused: dict[str, Fault] = {}
    try:
        with _session(mail, folder) as server:
            _expect(server.mail(addresses(mail.sender)[0].addr_spec), smtplib.SMTPResponseException)
            for recipient in recipients:
                code, words = server.rcpt(recipient)
                if code not in (250, 251):
                    fix = "" if _temporary(code) else " Check the address, and that this sender may write to it."
                    text = f"{_server(mail)} refused the recipient: {_answer(code, words)}.{fix}"
                    refused[recipient] = Fault(text, _temporary(code))
            if accepted := [recipient for recipient in recipients if recipient not in refused]:
                with handover(accepted):
                    try:
                        _expect(server.data(message), smtplib.SMTPDataError)
                    except smtplib.SMTPServerDisconnected:
                        raise Unconfirmed from None
    except (OSError, Unconfirmed, _Unusable) as error:
        return dict.fromkeys(recipients, _explain(error, mail)) | refused
    return refused


class _Unusable(AbreportError):
    """The settings cannot work with this server, however often they are tried."""


@contextmanager
def _session(mail: Mail, folder: Path) -> Iterator[smtplib.SMTP]:
    if mail.user and not _password():
        raise _Unusable(f"mail.user is {mail.user!r}, but ${PASSWORD_VARIABLE} is not set. Set it where the job runs.")
    trust = _trust(mail, folder)
    if mail.security == "tls":
        server: smtplib.SMTP = smtplib.SMTP_SSL(mail.host, mail.server_port, timeout=mail.timeout, context=trust)
    else:
        server = smtplib.SMTP(mail.host, mail.server_port, timeout=mail.timeout)
    with closing(server):
        server.ehlo_or_helo_if_needed()
        if mail.security == "starttls":
            if not server.has_extn("starttls"):
                raise _Unusable(
                    f"{_server(mail)} offers no STARTTLS, so nothing was sent. Check mail.port and mail.security."
                )
            server.starttls(context=trust)
            server.ehlo_or_helo_if_needed()
        if mail.user:
            _log_in(server, mail)
        yield server
        # The message is delivered by now, however the goodbye goes.
        with suppress(OSError):
            server.quit()


def _trust(mail: Mail, folder: Path) -> ssl.SSLContext:
    file = mail.ca_file and folder / Path(mail.ca_file).expanduser()
    try:
        return ssl.create_default_context(cafile=file)
    except OSError as error:
        raise _Unusable(f"mail.ca_file {file} cannot be read: {error.strerror}. Name a PEM file.") from None


def _log_in(server: smtplib.SMTP, mail: Mail) -> None:
    if not server.has_extn("auth"):
        raise _Unusable(f"{_server(mail)} offers no login. Remove mail.user, or check mail.port.")
    if f"{mail.user}{_password()}".isascii():
        server.login(mail.user or "", _password())
    else:
        # smtplib sends only ASCII, though PLAIN is defined on UTF-8 (RFC 4616).
        _expect(server.docmd("AUTH", f"PLAIN {_encoded_login(mail)}"), smtplib.SMTPAuthenticationError)


def _expect(answer: tuple[int, bytes], error: type[smtplib.SMTPResponseException]) -> None:
    if answer[0] // 100 != 2:
        raise error(*answer)


def _explain(error: Exception, mail: Mail) -> Fault:
    server = _server(mail)
    match error:
        case _Unusable():
            return Fault(str(error))
        case Unconfirmed():
            # Not tried again now: a server that is merely slow would deliver it each time.
            return Fault(f"{server} did not confirm the message, so it may or may not arrive. A rerun sends it again.")
        case ssl.SSLCertVerificationError():
            cause = error.verify_message.rstrip(".")
            return Fault(
                f"The certificate of {server} is not trusted, so nothing was sent: {cause}. "
                "Check mail.host, or name your own authority in mail.ca_file."
            )
        case ssl.SSLError() if not isinstance(error, ssl.SSLEOFError):
            return Fault(f"TLS with {server} failed: {error.reason}. Check that mail.security fits mail.port.")
        case smtplib.SMTPResponseException(smtp_code=code, smtp_error=words):
            what, fix = "the message", ""
            if isinstance(error, smtplib.SMTPAuthenticationError):
                what, fix = f"the login of {mail.user!r}", f" Check mail.user and ${PASSWORD_VARIABLE}."
            elif code == 530:
                fix = " Check mail.user and mail.security."
            elif code == 552:
                fix = " If it is too large, lower mail.attach_mb or set mail.base_url."
            return Fault(f"{server} refused {what}: {_answer(code, words)}.{fix}", _temporary(code))
        case smtplib.SMTPException() if not isinstance(error, smtplib.SMTPServerDisconnected):
            return Fault(f"{server} cannot be used: {error}")
        case _:
            cause = getattr(error, "strerror", None) or str(error)
            return Fault(f"Cannot reach {server}: {cause}. Check mail.host, mail.port and mail.security.", True)


def _temporary(code: int) -> bool:
    return code // 100 == 4


def _server(mail: Mail) -> str:
    return f"{mail.host}:{mail.server_port}"


def _answer(code: int, words: bytes | str) -> str:
    text = words.decode(errors="replace") if isinstance(words, bytes) else words
    return f"{code} {' '.join(text.splitlines())}".rstrip(". ")


def _password() -> str:
    return os.environ.get(PASSWORD_VARIABLE, "").rstrip("\r\n")


def _encoded_login(mail: Mail) -> str:
    return b64encode(os.fsencode(f"\0{mail.user}\0{_password()}")).decode()


def _without_password(text: str, mail: Mail) -> str:
    """Some servers repeat what they were sent."""
    if mail.user and _password():
        for form in (_encoded_login(mail), b64encode(os.fsencode(_password())).decode(), _password()):
            text = text.replace(form, "***")
    return text
