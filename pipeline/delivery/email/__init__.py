"""The e-mail channel: composing messages, and handing them to an SMTP server."""
