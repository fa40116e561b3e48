"""A real SMTP server on loopback, with TLS and a login, whose answers a test can script."""

import asyncio
import email
import email.policy
import socket
import ssl

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

PASSWORD = "correct-horse-42"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, folder, security="starttls", certified="127.0.0.1"):
        self.security, self.port, self.password = security, free_port(), PASSWORD
        self.received, self.logins, self.asked = [], [], []
        self.recipient_answers, self.data_answers = {}, []
        self.after_storing = None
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
        right = login.password.decode() == self.password
        # Some servers repeat what they were sent.
        refusal = None if right else f"535 5.7.8 {login.password.decode()} is wrong"
        return AuthResult(success=right, handled=False, message=refusal)

    async def handle_RCPT(self, server, session, envelope, address, options):
        self.asked.append(address)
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


def parse(content):
    return email.message_from_bytes(content, policy=email.policy.default)


def text(message, kind="plain"):
    return message.get_body([kind]).get_content()
