"""Finds where a reply states its answer, or retracts it."""

import re
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from runband.answers.cues import CueIndex, Follows, is_unstated


class AnswerStatement(NamedTuple):
    start: int
    """The offset of the cue."""
    after: int
    """The offset of `line`, the text that follows the cue."""
    line: str
    follows: Follows
    last: bool
    """Whether the reply ends with it."""
    closing: bool
    """Whether it is the last line of the reply, or of a paragraph that is not the first."""


_ASIDE = re.compile(
    r"answer (?:to|for|of|in) (?![^\n:]{0,20}(?:question|problem|puzzle))[^\n:]*:?\0"
    r"|\b(?:if|otherwise|without)\b[^.\n]*answer would be.?\0|['’]s answer[^.\n]{0,9}\0"
)
_COMMENTARY = re.compile(
    r"\W*+(?:(?:(?:in)?correct|right|wrong|consistent|reasonable|helpful|simple|clear|given|found"
    r"|based|obtained|derived|calculated|computed|rounded|expressed|verified|confirmed|supported"
    r"|determined|the same)(?: (?:by|on|to|in|from|as|with|and)\b|(?P<bare>\W*+$))"
    r"|as follows|below:|in the box|a number(?:\.|, with a)|a short piece of|one of these"
    r"|the letters? of (?:one|all))|\.{3}\W*+$",
    re.IGNORECASE,
)
_FILLER = re.compile(r"(?:[\s:：、]++|(?:[*_]{1,3}|\$\$|\\\[|`{3}[a-z]*+)[ \t]*+\n|\*\*(?=\s))*+")
RETRACTION = re.compile(
    r"\b(?:wait|oops|sorry|actually|hold on|no)[,.!—– -]{1,4}(?:no[,.!] )?"
    r"(?:(?:that|this)(?:['’]s| is| was) (?:wrong|incorrect|not right|not correct)"
    r"|i (?:forgot|misread|miscounted|miscalculated|was wrong))"
    r"|\bwait[,.]{0,3} no\b[,.!]|\bno, wait\b|\bi(?: have|['’]ve)? made an? (?:mistake|error)"
    r"|\bscratch that|\bcorrection:",
    re.IGNORECASE,
)
MAX_LINE_LENGTH = 5_000


def statements(
    text: str, cues: CueIndex, *, cut_off: bool = False, incidental: bool = True
) -> Iterator[AnswerStatement]:
    """Yields statements last to first, with asides at the end. Skips "If the answer is 5".

    The `incidental` ones may be about something else, or only comment on the answer.
    """
    lower = text.replace("İ", "I").lower()  # The one letter whose lower case is longer.
    found = sorted(cues.find(lower), key=itemgetter(0, 1), reverse=True)
    first = found[-1][0] if found else 0
    if len(found) > 1:
        found.sort(key=lambda each: each[2].is_weak or _is_aside(lower, *each[:2]))
    for start, cue_end, cue in found:
        if (
            (cut_off and cue.is_weak)
            or is_unstated(lower, start, cue)
            or _is_nested_key(text, start)
        ):
            continue
        filler = _FILLER.match(text, cue_end, cue_end + MAX_LINE_LENGTH)
        after = filler.end() if filler else cue_end
        line = text[after : after + MAX_LINE_LENGTH].partition("\n")[0]
        # "The answer is correct" comments on an earlier answer, if there is one.
        if (comment := _COMMENTARY.match(line)) and (not comment["bare"] or start > first):
            continue
        if not incidental and (comment or _is_aside(lower, start, cue_end)):
            continue
        rest = text[after + len(line) : after + len(line) + 100]
        last = not rest.strip()
        closing = last or (start > 20 and rest.startswith("\n\n"))
        yield AnswerStatement(start, after, line, cue.follows, last, closing)


def _is_aside(lower: str, start: int, after: int) -> bool:
    """Whether the statement is about something else: one step, another case, or another person."""
    return _ASIDE.search(lower[max(start - 120, 0) : after] + "\0") is not None


def _is_nested_key(text: str, start: int) -> bool:
    """Whether the cue is a nested key of truncated JSON, and so only one step's answer."""
    is_quoted = text[start - 1 : start] == '"'
    return is_quoted and text.count("{", 0, start) > text.count("}", 0, start) + 1
