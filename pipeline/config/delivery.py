"""[mail], [slack], [teams] and [owners.NAME]: who receives digests and alerts, and through which server or webhook."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self
from unicodedata import normalize

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pipeline.config.values import Section, Text, Texts, as_word

if TYPE_CHECKING:
    from email.headerregistry import Address

PASSWORD_VARIABLE = "ABREPORT_SMTP_PASSWORD"
CLIENT_SECRET_VARIABLE = "ABREPORT_SMTP_CLIENT_SECRET"

_PORTS = {"starttls": 587, "tls": 465, "none": 25}


def addresses(text: str) -> tuple["Address", ...]:
    """Parse a list of addresses as mail programs write it, and convert each domain to ASCII."""
    from email.errors import MessageError, NonASCIILocalPartDefect, ObsoleteHeaderDefect
    from email.headerregistry import Address, AddressHeader, HeaderRegistry

    # Outlook separates addresses with semicolons. A semicolon within quotes belongs to a display name.
    with_commas = re.sub(r'("(?:\\.|[^"\\])*")|;', lambda match: match[1] or ",", normalize("NFC", text))
    try:
        header = HeaderRegistry()("to", with_commas.strip(", "))
        assert isinstance(header, AddressHeader)
        parsed = tuple(Address(a.display_name, a.username, _ascii_domain(a.domain)) for a in header.addresses)
        sound = all(isinstance(defect, ObsoleteHeaderDefect | NonASCIILocalPartDefect) for defect in header.defects)
    # The standard library's parser meets some malformed addresses with an IndexError or an AttributeError.
    except (MessageError, ValueError, IndexError, AttributeError):
        parsed, sound = (), False
    if not (parsed and sound and text.isprintable() and all(a.username and a.domain for a in parsed)):
        raise ValueError(f'{text!r} is not an address. Write "team@example.com" or "Team <team@example.com>"')
    return parsed


def _ascii_domain(domain: str) -> str:
    if domain.isascii():
        return domain
    # Python's own codec follows IDNA 2003, which turns straße.example into another domain, strasse.example.
    import idna

    return idna.encode(domain, uts46=True).decode()


def keeps_secrets(url: str) -> bool:
    """Return whether a URL is safe to send a secret to, because it uses HTTPS or points to this machine."""
    on_this_machine = r"http://(localhost|127\.0\.0\.1|\[::1\])"
    host = r"https://([\w-]{1,63}\.)*[\w-]{1,63}\.?"
    match = re.fullmatch(rf"({host}|{on_this_machine})(:(?P<port>\d{{1,5}}))?(/[!-~]*)?", url, re.IGNORECASE | re.ASCII)
    return match is not None and int(match["port"] or 0) <= 65535


def _token_url(text: str) -> str:
    if not keeps_secrets(text.strip()):
        raise ValueError('write an address such as "https://login.microsoftonline.com/TENANT/oauth2/v2.0/token"')
    return text.strip()


def _one_address(text: str) -> str:
    if len(addresses(text)) > 1:
        raise ValueError("write one address")
    return text


def _address_lists(texts: tuple[str, ...]) -> tuple[str, ...]:
    for text in texts:
        addresses(text)
    return texts


def _host(text: str) -> str:
    # A name, or an IPv4 or IPv6 address.
    if not re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*", text.strip()):
        raise ValueError('write the server\'s name alone, such as "smtp.example.com", and its port as `port`')
    return _ascii_domain(text.strip())


def _web_address(text: str) -> str:
    if not re.fullmatch(r"(https?://[^\s/?#]+|file://[^\s/?#]*)(/[^?#\r\n]*)?", text.strip(), re.IGNORECASE):
        raise ValueError(
            'write the address at which the reports folder is served, such as "https://example.com/reports"'
        )
    return text.strip().rstrip("/").replace(" ", "%20")


When = Annotated[Literal["always", "changes"], BeforeValidator(as_word)]
Recipients = Annotated[Texts, AfterValidator(_address_lists)]
WebAddress = Annotated[str, AfterValidator(_web_address)]


class OAuth(Section):
    """An application that logs in by OAuth 2. Its secret is read from $ABREPORT_SMTP_CLIENT_SECRET."""

    token_url: Annotated[str, AfterValidator(_token_url)]
    """The token service."""
    client_id: Text
    """The application's id."""
    scope: Text = "https://outlook.office365.com/.default"
    """What the token is for. Default: Microsoft 365's mail."""

    @model_validator(mode="before")
    @classmethod
    def _no_secret(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and keys.keys() & {"secret", "client_secret"}:
            raise ValueError(f"the secret does not belong in this file. Remove it, and set ${CLIENT_SECRET_VARIABLE}")
        return keys


class Mail(Section):
    sender: Annotated[str, AfterValidator(_one_address)] = Field(alias="from")
    """The address that mail comes from."""
    to: Recipients
    """Who gets the digest."""
    alert_to: Recipients = ()
    """Who gets the detail of errors and failed checks."""
    host: Annotated[str, AfterValidator(_host)]
    """The SMTP server."""
    port: int | None = Field(default=None, ge=1, le=65535)
    """Default: 587 for starttls, 465 for tls, 25 for none."""
    user: Text | None = None
    """The login. Its password is read from $ABREPORT_SMTP_PASSWORD."""
    oauth: OAuth | None = None
    """Log in with a token in place of a password, as `user` or else as `from`."""
    security: Annotated[Literal["starttls", "tls", "none"], BeforeValidator(as_word)] = "starttls"
    """How the connection is encrypted."""
    ca_file: Text | None = None
    """A PEM file with the authority that signed the server's certificate, if the system does not know it."""
    timeout: float = Field(default=60, gt=0, le=3600)
    """Seconds to wait for each answer of the server."""
    base_url: WebAddress | None = None
    """Where the reports folder is served. Without it the pages are attached."""
    attach_mb: float = Field(default=5, ge=0, le=1000)
    """The most megabytes of pages to attach."""
    when: When = "always"
    """With "changes", mail is sent only on nights with news."""
    subject: str | None = None
    """Words to put before each subject, such as "[Shop]"."""

    @property
    def server_port(self) -> int:
        return self.port or _PORTS[self.security]

    @model_validator(mode="before")
    @classmethod
    def _no_password(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and "password" in keys:
            raise ValueError(f"the password does not belong in this file. Remove it, and set ${PASSWORD_VARIABLE}")
        return keys

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not self.to:
            raise ValueError("`to` is empty. Name at least one address")
        if self.oauth and self.security == "none":
            raise ValueError('`oauth` with security = "none" would send the token unencrypted. Remove `security`')
        if self.user and self.security == "none":
            raise ValueError(
                '`user` with security = "none" would send the password unencrypted. '
                'Set security = "starttls" or "tls", or remove `user`'
            )
        return self


class Chat(Section):
    webhook: Text | None = Field(default=None, repr=False)
    """The address that gets the digest. ${NAME} comes from the environment."""
    alert_webhook: Text | None = Field(default=None, repr=False)
    """The address that gets the detail of errors and failed checks."""
    when: When = "always"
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


class Owner(Section):
    """The readers of the experiments that have this `owner`."""

    to: Recipients = ()
    """Addresses, which are reached through the server in [mail]."""
    slack: Text | None = Field(default=None, repr=False)
    """A Slack webhook. ${NAME} comes from the environment."""
    teams: Text | None = Field(default=None, repr=False)
    """A Microsoft Teams webhook."""
    when: When | None = None
    """With "changes", a message is sent only on nights with news. Default: as in [mail], [slack] or [teams]."""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not (self.to or self.slack or self.teams):
            raise ValueError("add `to`, `slack` or `teams`")
        return self
