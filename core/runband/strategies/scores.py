"""Reads the score that a model gives a solution, or each of its steps."""

import re

from runband.answers.markup import strip_formatting
from runband.strategies.boilerplate import content_lines, plain_text

MAX_SCORE = 10

_NUMBER = r"(\d{1,3}+(?:\.\d{1,6}+)?)(?![\d%]|,\d)(?: ?(?:/|out of) ?(\d{1,3}+))?"
_SCALE = r"(?: \((?:0 ?(?:-|–|to) ?10|out of 10)\))?"
_LABEL = rf"\b(?:score|rating){_SCALE}"
_VALUE = rf"[\s*:：=>\"'\[]{{1,8}}(?:(?<=\n)- |(?<=\w )[-–—] )?{_NUMBER}"
_SCORE = re.compile(rf"{_LABEL}(?: is| of)?{_VALUE}", re.IGNORECASE)
_ASIDE = re.compile(rf"\ban? {_LABEL} of \d", re.IGNORECASE)
_RATED = re.compile(
    r"\b(?:rate|score|give) (?:it|this|that|them|these|the)(?: [a-z]++){0,3} "
    rf"(?=[\d.]++ ?(?:/|out of) ?10\b){_NUMBER}",
    re.IGNORECASE,
)
_BARE_SCORE = re.compile(rf"(?:- )?[\s*]*+{_NUMBER}[\s*.]*+")
_STEP = re.compile(
    r"^[ *|-]*+(?:(?:step )?\[?(\d{1,6}+)(?:\]:?|[ *]*+[:|])|step (\d{1,6}+)(?:$|\. | [-–—] ))",
    re.I | re.MULTILINE,
)
_LIST_NUMBER = re.compile(r"^(\d{1,3}+)[.)] ", re.MULTILINE)
_OVERALL = re.compile(r"\b(?:overall|final|total|average)\b", re.IGNORECASE)
_COMMENT = re.compile(r"(?: [-–—]|[,.;]) [^\W\d]| \([^\W\d]")


def read_score(text: str) -> float | None:
    """Reads the last "Score: 7", or a text that is only a score, as a share from 0 to 1."""
    score = _score(_plain(text))
    if score is None and len(lines := content_lines(text)) == 1:  # under a title, perhaps
        return _score(lines[0].text)
    return score


def _score(text: str) -> float | None:
    # "A score of 10 would need a proof" counts only where nothing else gives one.
    scores = _SCORE.findall(_ASIDE.sub("", text)) or _RATED.findall(text) or _SCORE.findall(text)
    scores = scores or [m.groups() for m in [_BARE_SCORE.fullmatch(text)] if m]
    if not scores:
        return None
    score, out_of = float(scores[-1][0]), int(scores[-1][1] or MAX_SCORE)
    return score / out_of if score <= out_of and out_of else None


def read_step_scores(text: str) -> dict[int, float | None]:
    """Reads lines such as "Step 1: 7", by the step's number."""
    parts = _STEP.split(_plain(text))
    if len(parts) == 1:  # the list's own numbers may be the steps'
        parts = _STEP.split(_plain(_LIST_NUMBER.sub(r"Step \1: ", text)))
    steps = zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    return {int(number or titled): _step_score(rest) for number, titled, rest in steps}


def _plain(text: str) -> str:
    return strip_formatting(plain_text(text))


def _step_score(text: str) -> float | None:
    """Reads "Score: 7", "7" or "7 - it adds up" on the step's line, else "Score: 7" under it."""
    line, _, below = text.strip().partition("\n")
    under = _SCORE.match(below) or (None if _OVERALL.search(below) else _SCORE.search(below))
    readings = line, _COMMENT.split(line.partition("|")[0])[0], under[0] if under else ""
    return next((score for score in map(_score, readings) if score is not None), None)
