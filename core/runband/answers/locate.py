"""Locates the answer in a reply by the job's `field` or `pattern`, or by a usual JSON key."""

from functools import lru_cache
from itertools import islice
from typing import Any

from runband.answers.lenient_json import find_objects, fold_key, lookup
from runband.answers.targets import as_text
from runband.text import well_formed
from runband.trials import Rule

_ANSWER_KEYS = (
    *("finalanswer", "answer", "correctanswer", "finalresult", "result"),
    *("label", "choice", "option", "category", "classification", "prediction", "verdict"),
)
_COMMENT_KEYS = {
    "reasoning",
    "reason",
    "explanation",
    "rationale",
    "steps",
    "thought",
    "confidence",
}
_ABSENT = object()
_MAX_MATCHES = 1_000


def locate(text: str, field: str | None, pattern: str | None, *, cut_off: bool) -> tuple[Any, Rule]:
    """The value (or None) that `field` and then `pattern` select, and the rule used."""
    value: Any = text
    if field:
        values = (lookup(each, field, _ABSENT) for each, *_ in reversed(find_objects(text)))
        value = next((value for value in values if value is not _ABSENT), None)
    if not pattern or value is None:
        return value, Rule.JSON
    cut_off = cut_off and not field
    return _last_match(pattern, as_text(value), cut_off=cut_off), Rule.PATTERN


def answer_field(text: str) -> tuple[Any, int] | None:
    """The answer in the last JSON object that has one, and where that object ends."""
    if "{" not in text:
        return None
    for found, start, end in reversed(find_objects(text)):
        fields = {fold_key(key): value for key, value in found.items()}
        key = next((key for key in _ANSWER_KEYS if key in fields), None)
        if key is None and start < 12 and len(text) - end < 12:  # The reply is just this object.
            others = fields.keys() - _COMMENT_KEYS
            key = others.pop() if len(others) == 1 else None
            if key is None:
                return found, end
        if key is not None:
            value = fields[key]
            if isinstance(value, dict):
                value = next((value[k] for k in ("value", *_ANSWER_KEYS) if k in value), None)
            return value, end
    return None


@lru_cache(maxsize=64)
def compile_pattern(pattern: str) -> Any:
    """Compiles with RE2, whose linear time means that no reply can stall it."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(f"(?m){well_formed(pattern)}", options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace").replace("(?m)", "")
        raise ValueError(f"not a regular expression in RE2's syntax ({cause}).") from None


def _last_match(pattern: str, text: str, *, cut_off: bool) -> str | None:
    """The last match's first participating group, or the whole match if it has no group."""
    matches = list(islice(compile_pattern(pattern).finditer(well_formed(text)), _MAX_MATCHES + 1))
    if len(matches) > _MAX_MATCHES:
        return None
    for match in reversed(matches):
        group = next((n for n, part in enumerate(match.groups(), 1) if part is not None), 0)
        if found := match.group(group):
            return None if cut_off and match.end(group) == len(text) else str(found)
    return None
