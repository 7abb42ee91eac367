"""Reads rate limits, and when to retry, from a response's headers."""

import math
import re
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from runband.calls import Limits, TokenCharge

Headers = Mapping[str, str]

_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = re.compile(r"(\d{1,12}(?:\.\d{1,12})?)(ms|s|m|h|d)")
_DURATION = re.compile(f"(?:{_DURATION_PART.pattern}){{1,4}}")
_WAIT_IN_WORDS = re.compile(rf"(?:again|retry) (?:in|after) ({_DURATION.pattern}|\d+(?= second))")
_MAX_WAIT = 32 * 86400  # a monthly quota

_PARTS = ("limit", "remaining", "reset")
_OPENAI = {
    unit: [f"x-ratelimit-{part}-{unit}" for part in _PARTS] for unit in ("requests", "tokens")
}
_ANTHROPIC = {
    unit: [f"anthropic-ratelimit-{unit.replace('_', '-')}-{part}" for part in _PARTS]
    for unit in ("requests", "input_tokens", "output_tokens")
}
_MISTRAL = {
    "requests": [f"x-ratelimit-{part}-req-minute" for part in _PARTS],
    "tokens": [f"x-ratelimit-{part}-tokens-minute" for part in _PARTS],
}
_PROJECT_TOKENS = [f"x-ratelimit-{part}-project-tokens" for part in _PARTS]
_GENERIC = [f"x-ratelimit-{part}" for part in _PARTS]
_PER_MINUTE = [*_ANTHROPIC.items(), *_MISTRAL.items(), ("tokens", _PROJECT_TOKENS)]
_LIMIT_NAMES = [named for _, (named, _, _) in (*_OPENAI.items(), *_PER_MINUTE)]


def read_limits(headers: Headers) -> Limits:
    """The per-minute limits that the headers announce, by unit."""
    limits: dict[str, float] = {}
    if not any(map(headers.get, _LIMIT_NAMES)):  # as from most self-hosted servers
        return limits
    for unit, (named, remaining, reset) in _OPENAI.items():
        if (limit := _number(headers.get(named))) and limit >= 1:
            period = _number(headers.get(f"x-ratelimit-renewalperiod-{unit}")) or 60  # Azure
            left, refill = _number(headers.get(remaining)), _seconds(headers.get(reset), headers)
            if period == 60 and _may_be_per_minute(limit, left, refill):
                limits[unit] = limit
    for unit, (named, _, _) in _PER_MINUTE:
        if named in headers and (limit := _number(headers[named])) and limit >= 1:
            limits[unit] = min(limit, limits.get(unit, limit))
    return limits


def read_token_charge(headers: Headers, prompt: int, cap: int) -> TokenCharge | None:
    """What the quota in use shows of how a call was charged, if anything.

    Other calls, whoever makes them, only add to what is in use. So they can hide that the larger
    of the prompt and the cap was charged, but cannot make their sum look like it.
    """
    named, remaining, _ = _OPENAI["tokens"]
    limit, left = _number(headers.get(named)), _number(headers.get(remaining))
    smaller, larger = sorted((prompt, cap))
    if limit is None or not left or smaller < max(10, larger / 50):  # too alike to tell apart
        return None
    if abs(excess := limit - left - larger) <= max(2, smaller / 10):
        return TokenCharge.LARGER
    return TokenCharge.LESS if excess < 0 else None


def _may_be_per_minute(limit: float, left: float | None, refill: float | None) -> bool:
    """Judge by how fast it refills, as the same headers carry limits per second, hour and day."""
    if refill is None:
        return True
    if refill > 120:
        return False
    if left is None or left >= limit:
        return True
    period = refill * limit / (limit - left)
    return not (0.9 < period < 1.1 or 3240 < period < 3960 or 77_760 < period < 95_040)


def read_retry_after(headers: Headers, message: str, *, throttled: bool) -> float | None:
    """The seconds to wait before a retry, from the most exact source that there is."""
    milliseconds = _number(headers.get("retry-after-ms") or headers.get("x-ms-retry-after-ms"))
    wait = None if milliseconds is None else milliseconds / 1000
    if wait is None:
        wait = _seconds(headers.get("retry-after"), headers)
    if wait is None and (said := _WAIT_IN_WORDS.search(message)):
        wait = _seconds(said[1], headers)
    if wait is None and throttled:
        quotas = (*_OPENAI.values(), *(names for _, names in _PER_MINUTE), _GENERIC)
        resets = [headers.get(reset) for _, left, reset in quotas if headers.get(left) == "0"]
        wait = max(filter(None, (_seconds(reset, headers) for reset in resets)), default=None)
    return wait if wait is not None and wait <= _MAX_WAIT else None


def _number(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        number = float(text)
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None


def _seconds(text: str | None, headers: Headers) -> float | None:
    """The seconds from now until `text`: a duration (`6m0s`), seconds, a Unix time or a date."""
    if not text:
        return None
    if _DURATION.fullmatch(text):
        return sum(float(n) * _SECONDS_IN[unit] for n, unit in _DURATION_PART.findall(text))
    if (number := _number(text)) is None:
        moment = _timestamp(text)
    elif number < 1e9:
        return number
    else:
        moment = number / 1000 if number > 1e12 else number
    # The server's own clock, since ours may differ.
    now = _timestamp(headers.get("date", "")) or time.time()
    return None if moment is None else max(0.0, moment - now)


def _timestamp(text: str) -> float | None:
    for parse in (parsedate_to_datetime, datetime.fromisoformat):
        try:
            moment = parse(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            continue
    return None
