"""Reads one turn of an agent: its action, or else the answer that it concludes with."""

import re
from collections.abc import Collection
from itertools import islice
from textwrap import dedent
from typing import NamedTuple

from runband.answers.markup import fenced_blocks
from runband.calls import Reply
from runband.strategies.boilerplate import said_lines, without_boilerplate
from runband.strategies.brackets import LINE_END, closing_bracket
from runband.strategies.markdown import unmark, unquote
from runband.strategies.phrases import reply_text
from runband.strategies.turn_parts import (
    COLON,
    FLAGS,
    LABEL_END,
    LINE,
    MARKS,
    NEXT_PART,
    OBSERVATION,
    SENTENCE,
    WORD,
    conclusion_of,
    invented_observation,
)

FINISH = "finish"

_CANDIDATE = re.compile(
    rf"(?P<labelled>{LINE}action{LABEL_END})|(?P<inline>(?<![^\W_])action{COLON})"
    rf"|(?:{LINE}|{SENTENCE})(?=\w++{MARKS}\\?\[)",
    FLAGS,
)
_NAME = re.compile(
    r"(?:(?:```|~~~)(?P<language>\w*+) *+\n|[\s*_`>$•-]|\d[.)] |\\[(\[])*+"
    r"(?P<name>[^\W_]++(?:_++[^\W_]++)*+)[ *_]*+(?:`(?!``)[ *_]*+)?(?:\\(?=\[))?"
)
_INPUT_LABEL = re.compile(
    rf"(?:(?:\W|_|\d[.)])*+(?:action )?input{LABEL_END}|\s*+:)(?:[*_`]{{1,3}}+(?=\s))?", FLAGS
)
_OPERATOR = re.compile(r" ?(?:\*\*|[-+*/^%]) ?[\d(]")
_WRAPPED = re.compile(r"\*\*[^\n]*\*\*|(`++)[^`\n]*+\1|\\\([^\n]*\\\)")
_CALL = re.compile(r"\b(\w++)[*`]*+\[")
_NO_ACTION = re.compile(r"(?:none|n/a|no (?:further |more )?actions?)\b", re.IGNORECASE)
_MAX_CANDIDATES = 50
_MAX_LEAD_IN = 60
"""How far into its line an action may start, as in "Action: I will use search[...]"."""


class AgentTurn(NamedTuple):
    text: str
    """The reply up to the end of its first action, without any observation that it made up."""
    name: str | None = None
    """In lower case. None if there is no action, and empty if the action is incomplete."""
    input: str = ""
    action: str = ""
    """The name and the input together, as they were written."""
    conclusion: str = ""
    """Where there is no action: the part that may state the final answer."""


def read_turn(reply: Reply, names: Collection[str] | None = (), observed: str = "") -> AgentTurn:
    """Reads a reply's first action. `observed` is the last real observation, which it may repeat.

    `finish` and the `names` also count without "Action:" before them. With None, any name does.
    """
    text = reply_text(reply)
    invented = invented_observation(text, observed)
    guess = None
    for found in islice(_CANDIDATE.finditer(text), _MAX_CANDIDATES):
        if guess and found.start() > invented:
            break
        if not (turn := _action(text, found, names, cut_off=reply.cut_off)):
            continue
        if found.start() > invented:  # It may ask for more, but not answer from what it made up.
            if turn.name in (FINISH, ""):
                break
            return turn._replace(text=text[:invented] + turn.text[found.start() :])
        if found["labelled"]:
            acted_first = guess and turn.name == FINISH and _is_meant(guess, text, names)
            return guess if guess and acted_first else turn
        if not (guess and _is_meant(guess, text, names)):
            guess = turn  # A thought or a plan may mention one action, and then take another.
    said = text[:invented].rstrip()
    return guess or AgentTurn(said, conclusion=conclusion_of(said))


def _is_meant(turn: AgentTurn, text: str, names: Collection[str] | None) -> bool:
    """Whether an action with no label at the start of its line is a tool's, and ends that line."""
    is_tool = turn.name != FINISH and (names is None or turn.name in {n.lower() for n in names})
    return is_tool and bool(LINE_END.match(text, len(turn.text)))


def _action(
    text: str, found: re.Match[str], names: Collection[str] | None, *, cut_off: bool
) -> AgentTurn | None:
    """The action that starts where `found` ends, or None if it is only mentioned."""
    if not (named := _NAME.match(text, found.end())):
        return None
    known = {FINISH, *(each.lower() for each in names or ())}
    if found["labelled"] and names is not None and named["name"].lower() not in known:
        if _NO_ACTION.match(text, named.start("name")):
            return None
        line = text[named.end() : named.end() + _MAX_LEAD_IN].partition("\n")[0]
        if (call := _CALL.search(line)) and call[1].lower() in known and line[0] not in "[(":
            named = _NAME.match(text, named.end() + call.start()) or named
    name, start = named["name"], named.end()
    following = NEXT_PART.search(text, start)
    limit = following.start() if following else len(text)
    labelled, opener = found["labelled"], text[start : start + 1]
    if name.lower() not in known:
        if labelled and (named["language"] or "").lower() in known:  # A block of code is the input.
            code = _input(text[found.end() : limit].lstrip("*_ "))
            name = named["language"].lower()
            return AgentTurn(text[:limit].rstrip(), name, code, f"{name} {code}")
        if not (labelled or found["inline"]) and (names is not None or name.isdigit()):
            return None
    if opener in ("[", "("):
        closing = closing_bracket(text, start, limit)
        if following and not (closing and closing[1]) and not OBSERVATION.match(text, limit):
            beyond = closing_bracket(text, start, len(text))  # Code may have a line like a label.
            closing = beyond if beyond and beyond[1] else closing
        if not closing or (cut_off and not following and not closing[1]):
            return AgentTurn(text[:limit].rstrip(), "") if labelled else None
        end = closing[0] + 1
        if opener == "[" or not _OPERATOR.match(text, end):
            line_end = LINE_END.match(text, end)
            if not (labelled or line_end or end == limit or _stands_alone(found, name)):
                return None
            given = text[start + 1 : closing[0]]
            given = _input(given.removesuffix("\\") if text[start - 1] == "\\" else given)
            # Marks that only close the action stay, and anything else that follows it goes.
            kept = text[:end] if WORD.search(text, end, limit) else text[: max(end, limit)]
            return AgentTurn(
                kept.rstrip(), name.lower(), given, f"{name}{opener}{given}{text[end - 1]}"
            )
    if not labelled and not (found["inline"] and _INPUT_LABEL.match(text, start)):
        return None
    if cut_off and not following:
        return AgentTurn(text, "")
    return _without_brackets(text[:limit].rstrip(), named, one_line=names is None)


def _stands_alone(found: re.Match[str], name: str) -> bool:
    """Whether an action that more words follow is meant. Within a thought, "finish" is not."""
    starts_line = found.string[found.start() - 1 : found.start()] in ("", "\n")
    return starts_line or (name.lower() != FINISH and "Action" in found[0])


def _without_brackets(text: str, named: re.Match[str], *, one_line: bool) -> AgentTurn:
    """Reads "Action: name input", or an input under "Action Input:"."""
    name, start = named["name"], named.end()
    if label := _INPUT_LABEL.match(text, start):
        start = label.end()
    elif one_line or name.lower() == FINISH:
        rest = text[start:].partition("\n")[0]
        text = text[: start + len(rest)] if rest or one_line else text
    given = text[start:]
    if "```" in given.rstrip("`") or not (lines := said_lines(given)):
        given = _input(given)
    elif len(lines) > 1:
        given = _input(without_boilerplate(given))
    else:  # The marks that close it may have opened before its name or its label.
        whole = unmark(text[text.rfind("\n", 0, start) + 1 : start] + lines[0].raw)
        given = _input(lines[0].raw)
        given = given if given in whole else given.rstrip("*_`")
    return AgentTurn(
        text, name.lower(), given, f"{name}[{given}]" if label else f"{name} {given}".strip()
    )


def _input(given: str) -> str:
    """An input without the block quote, fence or marks that surround the whole of it."""
    first, *rest = given.split("\n")
    if rest and all(row.startswith(">") for row in rest):
        given = "\n".join([first, *map(unquote, rest)])
    given = next((dedent(body) for _, body, _ in fenced_blocks(given)), given).strip()
    return unmark(given).strip() if _WRAPPED.fullmatch(given) else given
