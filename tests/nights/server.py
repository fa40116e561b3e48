"""A real SMTP server on loopback, with TLS and a login, whose answers a test can script."""

import asyncio
import base64
import email
import email.policy
import hmac
import socket
import ssl
from dataclasses import replace

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from pipeline.model import results_json

PASSWORD = "correct-horse-42"
SOUND_WIN = 140
"""Clicks that win by too little to be warned of, so that no alert goes with the digest."""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, folder, security="starttls", certified="127.0.0.1"):
        self.security, self.port, self.password = security, free_port(), PASSWORD
        self.received, self.logins, self.asked = [], [], []
        self.recipient_answers, self.data_answers = {}, []
        self.after_storing, self.token, self.hangs_up = None, None, False
        self.mechanisms, self.offers_utf8 = "LOGIN PLAIN XOAUTH2", True
        self.most_recipients, self.too_many = 100, "452 4.5.3 Too many recipients"
        authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(certified).configure_cert(context)
        authority.cert_pem.write_to_path(folder / "ca.pem")
        options = {
            "starttls": {"tls_context": context, "require_starttls": True, "auth_required": True},
            "tls": {"ssl_context": context, "auth_require_tls": False},
            "none": {"auth_require_tls": False},
        }[security]
        self.controller = Controller(
            self, "127.0.0.1", self.port, server_hostname="localhost", authenticator=self._log_in, **options
        )

    def table(self, **keys):
        """The [mail] table that reaches this server. A key given as None is left out."""
        keys = {
            "from": "Experiments <experiments@example.com>",
            "to": ["board@example.com", "Product <product@example.com>"],
            "alert_to": ["data@example.com"],
            "host": "127.0.0.1",
            "port": self.port,
            "security": self.security,
            "user": None if self.security == "none" else "nightly",
            "ca_file": "ca.pem",
            "attach_mb": 0,
        } | keys
        return "\n[mail]\n" + "".join(f"{key} = {value!r}\n" for key, value in keys.items() if value is not None)

    def inbox(self, name):
        return [parse(content) for recipients, content in self.received if f"{name}@example.com" in recipients]

    def _log_in(self, server, session, envelope, mechanism, login):
        self.logins.append(login.password.decode())
        if mechanism not in self.mechanisms:
            return AuthResult(success=False, handled=False, message="504 5.7.4 Unrecognized authentication type")
        if self.hangs_up and len(self.logins) > 1:
            server.transport.abort()
        right = login.password.decode() == self.password
        # Some servers repeat what they were sent.
        refusal = None if right else f"535 5.7.8 {login.password.decode()} is wrong"
        return AuthResult(success=right, handled=False, message=refusal)

    async def auth_CRAM__MD5(self, server, arguments):
        said = await server.challenge_auth("<1@localhost>")
        right = hmac.new(self.password.encode(), b"<1@localhost>", "md5").hexdigest()
        return AuthResult(success=said.decode() == f"nightly {right}", handled=False)

    async def auth_XOAUTH2(self, server, arguments):
        said = base64.b64decode(arguments[1]) if arguments[1:] else await server.challenge_auth("")
        self.logins.append(said.decode())
        if said.decode().endswith(f"\1auth=Bearer {self.token}\1\1"):
            return AuthResult(success=True)
        await server.challenge_auth('{"status":"401"}')
        return AuthResult(success=False, handled=False, message=f"535 5.7.3 {said.decode().split()[-1][:-2]} is wrong")

    async def handle_EHLO(self, server, session, envelope, hostname, responses):
        session.host_name = hostname
        offers = [f"250-AUTH {self.mechanisms}" if line.startswith("250-AUTH") else line for line in responses]
        return [line for line in offers if self.offers_utf8 or "SMTPUTF8" not in line]

    async def handle_RCPT(self, server, session, envelope, address, options):
        self.asked.append(address)
        if not (address.isascii() or envelope.smtp_utf8):
            return "553 5.6.7 That needs SMTPUTF8"
        if len(envelope.rcpt_tos) == self.most_recipients:
            return self.too_many
        if answers := self.recipient_answers.get(address):
            return answers.pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.data_answers:
            return self.data_answers.pop(0)
        self.received.append((envelope.rcpt_tos, envelope.content))
        if self.after_storing:
            await asyncio.to_thread(self.after_storing)
        return "250 OK"


def edit_night(shop, day, change):
    """Replace a stored night's experiments with what `change` makes of its first."""
    night = shop.stored(day)
    edited = replace(night, experiments=tuple(change(night.experiments[0])))
    (shop.night(day) / "results.json").write_bytes(results_json.dump(edited))


def parse(content):
    return email.message_from_bytes(content, policy=email.policy.default)


def text(message, kind="plain"):
    return message.get_body([kind]).get_content()
