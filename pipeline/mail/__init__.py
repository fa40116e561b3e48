"""The digest for leadership and the alerts for whoever mends things, each sent once."""

from pipeline.mail.sending import send

__all__ = ["send"]
