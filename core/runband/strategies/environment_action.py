"""Reads an agent's turn in an environment, whose actions may be in any form."""

import re
from collections.abc import Collection
from itertools import takewhile

from runband.calls import Reply
from runband.strategies.actions import FINISH, AgentTurn, read_turn
from runband.strategies.boilerplate import said_lines
from runband.strategies.markdown import Line
from runband.strategies.phrases import reply_text

_LABEL = re.compile(r"(?:^|(?<=[.!?] ))action(?: #?\d{1,3}+)? ?[:：] *+|^action$", re.IGNORECASE)
_OTHER_LABEL = re.compile(r"(thought|observation)(?: #?\d{1,3}+)? ?(?:[:：]|$)", re.IGNORECASE)
_CALL = re.compile(r"\w++(?:$|[(:]| ?\[(?![^\]]*+\] ?\[))")
"""A name with at most one input, which is all that `read_turn` keeps."""


def read_action(reply: Reply, tools: Collection[str], observed: str) -> AgentTurn:
    """As `read_turn`, but an action that is no call such as `name[input]` keeps its whole line."""
    text = reply_text(reply)
    turn, lines = read_turn(reply, None, observed), said_lines(text)
    at = next((n for n, line in enumerate(lines) if _LABEL.search(line.text)), None)
    if at is None or (start := text.find(lines[at].raw)) < 0:
        return turn
    written, last = _written(lines[at], lines[at + 1 :])
    is_read = bool(turn.name) and turn.text.endswith(last.raw)
    if any(map(_is_observation, lines[:at])) and not is_read:  # it may rest on a made-up one
        return turn
    is_call = turn.name and (_CALL.match(written) or "\\[" in last.raw)
    if written and (is_call or turn.name in ("", FINISH, *tools)):
        return turn
    said = turn.text if is_read else text[: text.find(last.raw, start) + len(last.raw)]
    if reply.cut_off and last is lines[-1]:
        written = ""
    return AgentTurn(said, written.lower(), action=written)


def _written(line: Line, following: list[Line]) -> tuple[str, Line]:
    """What follows the line's label, and the line on which that ends."""
    plain, raw = _after_label(line.text), _after_label(line.raw.strip())
    if plain:  # Marks within a plain line are the action's own, as in a shell's command.
        return raw if raw[:1] == plain[0] and line.raw[0].isalpha() else plain, line
    if not following or _OTHER_LABEL.match(following[0].text):
        return "", line
    block = list(takewhile(lambda each: each.code, following)) or following[:1]
    return "\n".join(each.text for each in block), block[-1]


def _after_label(row: str) -> str:
    return row[label.end() :] if (label := _LABEL.search(row)) else ""


def _is_observation(line: Line) -> bool:
    label = _OTHER_LABEL.match(line.text)
    return label is not None and label[1].lower() == "observation"
