"""Hand one message to an SMTP server, and say exactly who did not get it."""

import smtplib
import socket
import ssl
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from pipeline.config.delivery import Mail, addresses
from pipeline.delivery.email.login import Login
from pipeline.delivery.retries import (
    Handover,
    SendFailure,
    Unconfirmed,
    Undeliverable,
    redact,
    unconfirmed,
    with_deadline,
    with_retries,
)

WAITS = (2.0, 8.0)
"""The seconds before each retry."""

_MOST_RECIPIENTS = 50
"""Amazon SES refuses a message with more recipients."""
_TOO_MANY_RECIPIENTS = (452, 552)
"""RFC 5321, section 4.5.3.1.10. The same codes also stand for a full mailbox."""


class _TimedSMTP(smtplib.SMTP):
    """A client whose timeout covers a whole reply, so that a server cannot stall it by trickling bytes."""

    def getreply(self) -> tuple[int, bytes]:
        try:
            return with_deadline(self.timeout, super().getreply)
        except TimeoutError:
            if self.sock:
                with suppress(OSError):
                    socket.socket.shutdown(self.sock, socket.SHUT_RDWR)
            raise smtplib.SMTPServerDisconnected("Connection unexpectedly closed: timed out") from None


class _TimedSMTPS(_TimedSMTP, smtplib.SMTP_SSL):
    pass


class Server:
    def __init__(self, mail: Mail, folder: Path) -> None:
        self._mail, self._folder = mail, folder
        self._name = f"{mail.host}:{mail.server_port}"
        self._login = Login(mail) if mail.user or mail.oauth else None

    def deliver(self, message: bytes, recipients: Sequence[str], handover: Handover) -> dict[str, str]:
        """Send the message, and return the reason for each recipient that did not get it."""
        failures = with_retries(partial(self._attempt, message, handover), recipients, WAITS)
        return {name: redact(failure, self._login.secrets if self._login else ()) for name, failure in failures.items()}

    def _attempt(self, message: bytes, handover: Handover, recipients: list[str]) -> dict[str, SendFailure]:
        """Send the message in as many SMTP transactions as the server's limit on recipients requires."""
        failures: dict[str, SendFailure] = {}
        waiting = recipients
        try:
            while waiting:
                with self._session() as server:
                    self._mail_from(server, message, waiting)
                    accepted = self._rcpt_to(server, waiting[:_MOST_RECIPIENTS], failures)
                    if accepted:
                        with handover(accepted):
                            _send_data(server, message)
                waiting = [name for name in waiting if name not in accepted and name not in failures]
        except (OSError, Unconfirmed, Undeliverable) as error:
            return dict.fromkeys(waiting, self._explain(error)) | failures
        return failures

    @contextmanager
    def _session(self) -> Iterator[smtplib.SMTP]:
        mail, trust = self._mail, self._trust()
        if self._login:
            self._login.prepare()
        if mail.security == "tls":
            server: smtplib.SMTP = _TimedSMTPS(mail.host, mail.server_port, timeout=mail.timeout, context=trust)
        else:
            server = _TimedSMTP(mail.host, mail.server_port, timeout=mail.timeout)
        with closing(server):
            server.ehlo_or_helo_if_needed()
            if mail.security == "starttls":
                if not server.has_extn("starttls"):
                    raise Undeliverable(
                        f"{self._name} offers no STARTTLS, so nothing was sent. Check mail.port and mail.security."
                    )
                server.starttls(context=trust)
                server.ehlo_or_helo_if_needed()
            if self._login:
                self._login.authenticate(server)
            yield server
            # The message is delivered by now, so a failed QUIT does not matter.
            with suppress(OSError):
                server.quit()

    def _trust(self) -> ssl.SSLContext:
        file = self._mail.ca_file and self._folder / Path(self._mail.ca_file).expanduser()
        try:
            return ssl.create_default_context(cafile=file)
        except OSError as error:
            raise Undeliverable(f"mail.ca_file {file} cannot be read: {error.strerror}. Name a PEM file.") from None

    def _mail_from(self, server: smtplib.SMTP, message: bytes, recipients: list[str]) -> None:
        sender = addresses(self._mail.sender)[0].addr_spec
        international = not (message.isascii() and "".join([sender, *recipients]).isascii())
        if international and not server.has_extn("smtputf8"):
            raise Undeliverable(
                f"{self._name} offers no SMTPUTF8, so it takes no address with letters outside ASCII before the @. "
                "Use another address, or another server."
            )
        options = ["SMTPUTF8", "BODY=8BITMIME"] if international else []
        _expect(server.mail(sender, options), smtplib.SMTPResponseException)

    def _rcpt_to(self, server: smtplib.SMTP, recipients: list[str], failures: dict[str, SendFailure]) -> list[str]:
        """Send RCPT commands up to the server's limit. Return the accepted, and add the refused to `failures`."""
        accepted: list[str] = []
        for recipient in recipients:
            code, words = server.rcpt(recipient)
            if code in (250, 251):
                accepted.append(recipient)
            elif code in _TOO_MANY_RECIPIENTS and accepted:
                # This recipient comes first in the next transaction, where the same code can only mean a full mailbox.
                break
            else:
                fix = "" if _temporary(code) else " Check the address, and that this sender may write to it."
                text = f"{self._name} refused the recipient: {_answer(code, words)}.{fix}"
                failures[recipient] = SendFailure(text, _temporary(code))
        return accepted

    def _explain(self, error: Exception) -> SendFailure:
        match error:
            case Undeliverable():
                return error.failure
            case Unconfirmed():
                return unconfirmed(self._name)
            case ssl.SSLCertVerificationError():
                cause = error.verify_message.rstrip(".")
                return SendFailure(
                    f"The certificate of {self._name} is not trusted, so nothing was sent: {cause}. "
                    "Check mail.host, or name your own authority in mail.ca_file."
                )
            case ssl.SSLError() if not isinstance(error, ssl.SSLEOFError):
                return SendFailure(
                    f"TLS with {self._name} failed: {error.reason}. Check that mail.security fits mail.port."
                )
            case smtplib.SMTPResponseException(smtp_code=code, smtp_error=words):
                what, fix = "the message", ""
                if self._login and isinstance(error, smtplib.SMTPAuthenticationError):
                    what, fix = f"the login of {self._login.user!r}", f" {self._login.fix}"
                elif code == 530:
                    fix = " Check mail.user and mail.security."
                elif code == 552:
                    fix = " If it is too large, lower mail.attach_mb or set mail.base_url."
                return SendFailure(f"{self._name} refused {what}: {_answer(code, words)}.{fix}", _temporary(code))
            case smtplib.SMTPException() if not isinstance(error, smtplib.SMTPServerDisconnected):
                return SendFailure(f"{self._name} cannot be used: {error}")
            case _:
                cause = getattr(error, "strerror", None) or str(error)
                return SendFailure(
                    f"Cannot reach {self._name}: {cause}. Check mail.host, mail.port and mail.security.", True
                )


def _send_data(server: smtplib.SMTP, message: bytes) -> None:
    try:
        _expect(server.data(message), smtplib.SMTPDataError)
    except smtplib.SMTPServerDisconnected:
        raise Unconfirmed from None


def _expect(answer: tuple[int, bytes], error: type[smtplib.SMTPResponseException]) -> None:
    if answer[0] // 100 != 2:
        raise error(*answer)


def _temporary(code: int) -> bool:
    return code // 100 == 4


def _answer(code: int, words: bytes | str) -> str:
    text = words.decode(errors="replace") if isinstance(words, bytes) else words
    return f"{code} {' '.join(text.splitlines())}".rstrip(". ")
