"""Fills environment variables into a `database` or URL, and keeps its secrets out of messages."""

import os
import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from pipeline.model.errors import DataError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET = re.compile(
    r"://[^:/@]*:(.*)@|(?:password|pwd|secret|token|key|sig|signature|credential)\w*=([^&;]*)", re.IGNORECASE
)


def without_secrets(url: str) -> str:
    """Remove a URL's login, and its query string, which may hold a signature."""
    return re.sub(r"(?<=://)[^/@]*:.*@|\?[^/]*=.*", "", url)


@dataclass(frozen=True, repr=False)
class Address:
    text: str
    """The address with its environment variables filled in."""
    shown: str
    secrets: dict[str, str]
    """Maps each secret to the placeholder that messages show in its place."""

    @classmethod
    def of(cls, written: str, key: str) -> "Address":
        secrets = {}

        def fill(variable: re.Match[str]) -> str:
            if variable[1] not in os.environ:
                raise DataError(f"Its `{key}` needs the environment variable {variable[1]}, which is not set.")
            value = os.environ[variable[1]]
            # A password may hold any character, also one that would end its part of the address.
            before, after = written[: variable.start()], written[variable.end() :]
            encoded = quote(value, safe="") if "://" in before and ("@" in after or before.endswith("=")) else value
            secrets.update({value: variable[0], encoded: variable[0]})
            return encoded

        text = _VARIABLE.sub(fill, written)
        for match in _SECRET.finditer(text):
            password = match[1] or match[2] or ""
            for part in (password, unquote(password), *re.split("[@/]", password)):
                secrets.setdefault(part, "***")
        return cls(text, without_secrets(written), secrets)

    def hidden(self, error: DataError) -> DataError:
        """Return a copy of the error with the secrets masked."""
        return DataError(self._hide(str(error)), public=self._hide(error.public))

    def _hide(self, message: str) -> str:
        # A client may quote the address that it asked for, with a signature.
        message = re.sub(r"(https?://[^\s?'\"]*)\?[^\s'\"]*", r"\1", message)
        secrets = sorted(filter(None, self.secrets), key=len, reverse=True)
        pattern = "|".join(re.escape(secret) if len(secret) > 3 else rf"\b{re.escape(secret)}\b" for secret in secrets)
        return re.sub(pattern, lambda match: self.secrets[match[0]], message) if secrets else message
