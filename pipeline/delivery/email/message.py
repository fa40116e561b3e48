"""Builds the MIME message that goes to an SMTP server."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formataddr

from pipeline.config.delivery import Mail, addresses
from pipeline.report.rendering.escaping import one_line


@dataclass(frozen=True)
class Letter:
    """The content of a message, without its sender and recipients."""

    subject: str
    text: str
    html: str | None = None
    attachments: Mapping[str, bytes] = field(default_factory=dict)


def message(letter: Letter, mail: Mail, listed: Sequence[Address], readers: Sequence[str], number: int) -> bytes:
    """Build the message. `listed` fills the To header, and `number` counts such messages that `readers` had tonight."""
    [sender] = addresses(mail.sender)
    # One address outside ASCII in a header would make the message undeliverable to any mailbox without SMTPUTF8.
    international = not "".join([sender.addr_spec, *readers]).isascii()
    shown = [address for address in listed if international or address.addr_spec.isascii()]
    # A resend of an unconfirmed message gets the same Message-ID, so that mailboxes can drop the duplicate.
    identity = repr((letter.subject, letter.text, [str(address) for address in shown], number))
    built = EmailMessage(SMTP.clone(cte_type="7bit", refold_source="none", utf8=international))
    # Left to fold these itself, EmailMessage adds a space to a subject of about 75 characters, and drops the quotes
    # of a long name, whose comma then parts it into two addresses.
    subject = Header(one_line(f"{mail.subject or ''} {letter.subject}"), header_name="Subject")
    built.set_raw("Subject", subject.encode())
    built.set_raw("From", _mailbox(sender))
    built.set_raw("To", ",\n ".join(map(_mailbox, shown)))
    built["Date"] = datetime.now(UTC)
    built["Message-ID"] = f"<{hashlib.sha256(identity.encode()).hexdigest()[:32]}@{sender.domain}>"
    # These keep out-of-office replies away: RFC 3834's header, and Exchange's.
    built["Auto-Submitted"] = "auto-generated"
    built["X-Auto-Response-Suppress"] = "OOF, AutoReply"
    built.set_content(letter.text, cte="quoted-printable")
    if letter.html:
        built.add_alternative(letter.html, subtype="html", cte="quoted-printable")
    for name, page in letter.attachments.items():
        built.add_attachment(page, "text", "html", filename=name, params={"charset": "utf-8"})
    return built.as_bytes()


def _mailbox(address: Address) -> str:
    return formataddr((address.display_name, address.addr_spec)) if address.addr_spec.isascii() else str(address)
