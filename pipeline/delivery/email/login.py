"""Log in to an SMTP server, with a password or a token."""

import hmac
import os
import smtplib
from base64 import b64decode, b64encode
from collections.abc import Callable
from urllib.parse import quote_plus

from pipeline.config.delivery import CLIENT_SECRET_VARIABLE, PASSWORD_VARIABLE, Mail, addresses
from pipeline.delivery.email.oauth import access_token
from pipeline.delivery.retries import Undeliverable

_LONGEST_COMMAND = 510
_CHALLENGE, _LOGGED_IN = 334, 235

Answer = Callable[[bytes], bytes]
"""A function from the server's challenge to the client's response."""


class Login:
    """SMTP authentication. smtplib's own login supports only ASCII, and no OAuth tokens."""

    def __init__(self, mail: Mail) -> None:
        self._mail = mail
        self._variable = CLIENT_SECRET_VARIABLE if mail.oauth else PASSWORD_VARIABLE
        self._token = ""
        self._secret = os.environ.get(self._variable, "").rstrip("\r\n")
        self.user = mail.user or addresses(mail.sender)[0].addr_spec
        self.secrets = {self._secret, quote_plus(os.fsencode(self._secret))}
        """Every encoding in which a secret has been sent, so that error messages can be redacted."""

    def prepare(self) -> None:
        """Check the secret and fetch any token before connecting, so that the server is not kept waiting."""
        if not self._secret:
            key = "mail.oauth is set" if self._mail.oauth else f"mail.user is {self.user!r}"
            raise Undeliverable(f"{key}, but ${self._variable} is not set. Set it where the job runs.")
        if self._mail.oauth and not self._token:
            self._token = access_token(self._mail.oauth, self._secret, self._mail.timeout)
            self.secrets.add(self._token)

    @property
    def fix(self) -> str:
        if self._mail.oauth:
            return "Check that the application may send as this mailbox, and that the mailbox allows SMTP AUTH."
        return f"Check mail.user and ${PASSWORD_VARIABLE}. A server that takes no passwords needs mail.oauth."

    def authenticate(self, server: smtplib.SMTP) -> None:
        """Try each mechanism that both sides know, since some servers offer one that they cannot check."""
        name = f"{self._mail.host}:{self._mail.server_port}"
        offered = server.esmtp_features.get("auth", "").upper().split()
        if not offered:
            raise Undeliverable(f"{name} offers no login. Remove mail.user and mail.oauth, or check mail.port.")
        known = self._mechanisms()
        refusal = None
        for mechanism in (each for each in known if each in offered):
            try:
                code, words = self._exchange(server, mechanism, known[mechanism])
            except smtplib.SMTPServerDisconnected as hung_up:
                # A server may hang up after one wrong password, and the refusal is then the cause.
                raise refusal or hung_up from None
            if code == _LOGGED_IN:
                return
            refusal = smtplib.SMTPAuthenticationError(code, words)
            if code // 100 == 4:
                break
        raise refusal or Undeliverable(
            f"{name} offers a login by {', '.join(offered)}, and these settings need {' or '.join(known)}. "
            "XOAUTH2 goes with mail.oauth, and the others with a password."
        )

    def _mechanisms(self) -> dict[str, list[bytes | Answer]]:
        """Return the client's responses for each supported mechanism, in the order of the exchange."""
        user, password = self.user.encode(), os.fsencode(self._secret)
        if self._mail.oauth:
            # A refusal may come as a further challenge, which takes an empty answer.
            return {"XOAUTH2": [b"user=%b\1auth=Bearer %b\1\1" % (user, self._token.encode()), b""]}
        return {
            "PLAIN": [b"\0%b\0%b" % (user, password)],
            "LOGIN": [lambda _: user, password],
            "CRAM-MD5": [lambda challenge: user + b" " + hmac.new(password, challenge, "md5").hexdigest().encode()],
        }

    def _exchange(self, server: smtplib.SMTP, mechanism: str, turns: list[bytes | Answer]) -> tuple[int, bytes]:
        command = f"AUTH {mechanism}"
        # The first turn goes with the command only if the line stays short (RFC 4954). Microsoft's tokens are long.
        if isinstance(turns[0], bytes) and len(whole := f"{command} {self._encoded(turns[0])}") <= _LONGEST_COMMAND:
            command, turns = whole, turns[1:]
        code, words = server.docmd(command)
        for turn in turns:
            if code == _CHALLENGE:
                code, words = server.docmd(self._encoded(turn if isinstance(turn, bytes) else turn(_decoded(words))))
        return server.docmd("*") if code == _CHALLENGE else (code, words)

    def _encoded(self, answer: bytes) -> str:
        encoded = b64encode(answer).decode()
        self.secrets.add(encoded)
        return encoded


def _decoded(challenge: bytes) -> bytes:
    try:
        return b64decode(challenge)
    except ValueError:
        return challenge
