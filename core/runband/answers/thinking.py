"""Separates what a model said from its thinking and its special tokens."""

import re
from enum import StrEnum

from runband.answers import model_markers as markers

_OPENINGS, _CLOSINGS = (
    "|".join(filter(None, column)) for column in zip(*markers.THINKING.values(), strict=True)
)
_MARKER_START = re.compile(markers.MARKER_START)
_MARKER = re.compile(
    f"(?={markers.MARKER_START})(?:{_OPENINGS}|(?P<closing>{_CLOSINGS}))", re.IGNORECASE
)
_IN_WORDS = [
    (re.compile(rf"\s*+{family.opening}"), family) for family in markers.THINKING_IN_WORDS.values()
]
_END = re.compile("|".join(re.escape(t) for ends in markers.END_TOKENS.values() for t in ends))
_END_OF_CODE = re.compile(rf"(```)\s*+(?:{_END.pattern})|(?:{_END.pattern})\s*+\Z")
_OTHER_TOKEN = re.compile("|".join(markers.OTHER_TOKENS))


class ThinkingShown(StrEnum):
    """What one reply shows about where its model's thinking starts."""

    UNMARKED = "unmarked"
    """It has no marker: the model does not think, or was still thinking."""
    OPENED_BY_REPLY = "opened_by_reply"
    OPENED_BY_TEMPLATE = "opened_by_template"
    """It closes thinking that it never opened, so the model's other replies start inside it too."""


def thinking_shown(text: str) -> ThinkingShown:
    if not (first := _MARKER.search(_words_as_tags(text))):
        return ThinkingShown.UNMARKED
    return ThinkingShown.OPENED_BY_TEMPLATE if first["closing"] else ThinkingShown.OPENED_BY_REPLY


def closes_thinking(text: str) -> bool:
    """Whether thinking ends in the text. A marker inside a line may be code that mentions it."""
    text = _words_as_tags(text)
    return any(
        marker["closing"]
        and (
            text.endswith(("\n", "```"), 0, marker.start())
            or text.startswith(("\n", "```"), marker.end())
        )
        for marker in _MARKER.finditer(text)
    )


def mentions_marker(text: str) -> bool:
    """Whether it has markers of thinking only inside its sentences."""
    text = _words_as_tags(text).lstrip()
    first = _MARKER.search(text)
    return bool(first and first.start() and not closes_thinking(text))


def until_end_of_code(text: str) -> str:
    """Cuts at an end token that follows a fence or ends the text. Code may mention any other."""
    ended = _END.search(text) and _END_OF_CODE.search(text)
    return text[: ended.start()] + (ended[1] or "") if ended else text


def has_marker(text: str) -> bool:
    wrapped = any(opening in text for opening, _ in markers.WRAPPERS.values())
    return wrapped or said(text, keep_boxes=False) != text


def said(text: str, *, keep_boxes: bool) -> str:
    """The reply without thinking, closed or not, special tokens, and what follows its end."""
    text = _words_as_tags(text)
    if not _MARKER_START.search(text):
        return text
    text, whole = _without_thinking(text), text
    thought = text != whole
    if ended := _END.search(text):
        text = text[: ended.start()] + "\n"
    for opening, closing in markers.WRAPPERS.values():
        if thought and (bare := text.strip()).startswith(opening):
            text = bare.removeprefix(opening).removesuffix(closing)
    boxes = [pair for pair in markers.BOX_TOKENS.values() if keep_boxes and pair[1] in text]
    return _OTHER_TOKEN.sub(lambda token: token[0] * any(token[0] in box for box in boxes), text)


def thought(text: str) -> str:
    """The thinking in a reply, closed or not, without its markers."""
    text = _words_as_tags(text)
    parts: list[str] = []
    position, inside = 0, False
    for marker in _MARKER.finditer(text):
        if inside or marker["closing"]:
            parts.append(text[position : marker.start()])
        position, inside = marker.end(), not marker["closing"]
    return "\n".join([*parts, text[position:]] if inside else parts)


def _words_as_tags(text: str) -> str:
    for opening, family in _IN_WORDS:
        if not (family.is_unmistakable or family.closing in text):
            continue
        if (opened := opening.match(text)) or family.is_unmistakable:
            text = text.replace(family.closing, "</think>")
            if opened:
                text = f"<think>{text[opened.end() :]}"
    return text


def _without_thinking(text: str) -> str:
    kept: list[str] = []
    position, inside = 0, False
    for marker in _MARKER.finditer(text):
        if not marker["closing"] and not inside:
            kept.append(text[position : marker.start()])
        elif not inside:  # The chat template opened it, so all before it was thinking.
            kept.clear()
        position, inside = marker.end(), not marker["closing"]
    if not inside:
        kept.append(text[position:])
    elif (answer := text.rfind("<answer>", position)) >= 0 and text.rstrip().endswith("</answer>"):
        kept.append(text[answer:])
    return "\n".join(kept)
