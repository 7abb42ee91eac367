"""Says whether a setting is a URL that can be called."""

import re
from urllib.parse import urlsplit

NOT_A_URL = "must be a URL that starts with http:// or https://."


def is_url(value: object) -> bool:
    if not isinstance(value, str) or re.search(r"[\x00-\x20\x7f]", value):
        return False
    try:
        parts = urlsplit(value)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
