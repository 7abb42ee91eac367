"""Reads API keys, and keeps them and other credentials out of all that is stored or shown."""

import os
import re
from collections.abc import Iterable
from urllib.parse import parse_qsl, quote_plus, unquote, urlencode, urlsplit

from runband.errors import InputError
from runband.text import truncate

_HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(r"key|token|secret|passw|auth|^sig|^code$", re.IGNORECASE)
# Vendors quote a refused key with only its middle starred out.
_QUOTED_KEY = re.compile(r"\bsk-[\w*.-]{8,}|\b[\w-]{2,40}\*{4,}[\w-]{2,}")


def is_variable_name(value: object) -> bool:
    """Whether a value looks like an environment variable's name, and not like an API key.

    Keys such as `hf_…` are valid names too, but have mixed case or a long random run.
    """
    return (
        isinstance(value, str)
        and re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_][a-z0-9_]*", value) is not None
        and max(map(len, value.split("_"))) < 20
    )


def read_api_key(variable: str, backend: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise InputError(f"Backend '{backend}' needs a key. Set the variable {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(
            f"The variable {variable} holds a line break or another character that cannot be "
            "sent in a header. Set it again, to the key alone."
        )
    return key


def without_credentials(url: str) -> str:
    """The URL without its login, its fragment, and query values that look like secrets."""
    parts = urlsplit(url)
    query = [pair for pair in parse_qsl(parts.query) if not _SECRET_NAME.search(pair[0])]
    host = parts.netloc.rpartition("@")[2]
    return parts._replace(netloc=host, query=urlencode(query), fragment="").geturl()


def credentials_in(url: str) -> list[str]:
    """The URL's password, and its query values that look like secrets."""
    parts = urlsplit(url)
    query = [value for name, value in parse_qsl(parts.query) if _SECRET_NAME.search(name)]
    return [unquote(parts.password or parts.username or ""), *query]


def secrets_in_environment() -> list[str]:
    """The values of variables named like secrets, which a user's exception might quote."""
    found = [value for name, value in os.environ.items() if _SECRET_NAME.search(name)]
    return [value for value in found if len(value) >= 8]


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        # "Bearer abc" may come back whole, as "abc", or escaped as in a URL.
        pieces = {piece for whole in secrets for piece in (whole, whole.rpartition(" ")[2])}
        forms = {form for piece in pieces for form in (piece, quote_plus(piece, errors="replace"))}
        self._secrets = sorted((form for form in forms if len(form) >= 4), key=len, reverse=True)
        # Local servers take a placeholder such as "ollama", which a reply may well hold.
        self._long_secrets = [secret for secret in self._secrets if len(secret) >= 12]

    def reply(self, text: str) -> str:
        """Hide the secrets in a model's reply, except short ones, which may be ordinary words."""
        for secret in self._long_secrets:
            text = text.replace(secret, _HIDDEN)
        return text

    def field(self, text: str) -> str:
        """As `reply`, for a key or value of structured data. A short secret alone is hidden too."""
        return _HIDDEN if text in self._secrets else self.reply(text)

    def error(self, text: str, width: int = 500) -> str:
        """Make outside text safe to quote in a message: no secret, one line, and not too long."""
        for secret in self._secrets:
            text = text.replace(secret, _HIDDEN)
        text = _QUOTED_KEY.sub(_HIDDEN, text[: 4 * width])
        line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
        return truncate(line, width)
