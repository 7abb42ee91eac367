"""Reads a verdict in words: sure, likely or impossible."""

import re
from typing import Literal

from runband.answers.markup import sentences, strip_thinking
from runband.strategies.boilerplate import plain_text

Verdict = Literal["sure", "likely", "impossible"]

_MEANINGS: dict[str, tuple[Verdict, Verdict]] = {  # as it stands, and when it is negated
    "sure": ("sure", "likely"),
    "certain": ("sure", "likely"),
    "likely": ("likely", "impossible"),
    "possible": ("likely", "impossible"),
    "maybe": ("likely", "likely"),
    "unsure": ("likely", "likely"),
    "uncertain": ("likely", "likely"),
    "unlikely": ("impossible", "likely"),
    "impossible": ("impossible", "likely"),
}
_WORD = rf"(?<![^\W_])(?:{'|'.join(_MEANINGS)})(?![^\W_])"
_VERDICT = re.compile(
    rf"(?P<negation>(?:\b(?:not|cannot|never|hardly|no longer)|n['’]t)"
    r"(?: (?:be|seem|look|think|believe|say|that|this|it|it['’]s|is|so|very|quite|at all|for"
    rf"|\w{{2,12}}(?<!like)ly|100%)){{0,5}}? \W?)?(?P<word>{_WORD})",
    re.IGNORECASE,
)
_NO_VERDICT = re.compile(
    rf"{_WORD}(?:[\"'” ]?(?:/|,? or|,(?= \W?{_WORD}\W?,? or)) ?[\"'“]?{_WORD})++"
    r"|\b(?:mak(?:e|ing)|to be) (?:sure|certain)\b"
    r"|\b(?:(?:all|every|each|other|the) possible|a certain)\b",
    re.IGNORECASE,
)
_ALONE = re.compile(
    r"\W*+_*+(?:(?:\w++ )?(?:verdict|judge?(?:ment)?|evaluation|assessment|answer|conclusion|score"
    r"|rating|result|value)(?: is\b|\"?:)\W*+)?",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"_*+(?:[^\w ]|$| [-–—(]| (?:because|since|as)\b)")
_REASON = re.compile(r"\b(?:because|since|although|though|even if)\b", re.IGNORECASE)
_CONTRAST = re.compile(r"\b(?:but|however)\b", re.IGNORECASE)
_DOUBT = re.compile(r"\b(?:no|none|not|nothing|never|cannot|if|whether)\b|n['’]t\b|\?", re.I)
_OPENS_WITH_SURE = re.compile(r"[\W_]*+sure[*_]*+(?:[.:]| [-–—]|, (?=\d))", re.IGNORECASE)


def read_verdict(text: str, *, cut_off: bool = False) -> Verdict | None:
    """The last verdict that is labelled or stands alone, else the one in the last sentence.

    A word that is used only earlier in the reasoning is no verdict.
    """
    said = sentences(_NO_VERDICT.sub("", plain_text(text))) or [""]
    for index in reversed(range(len(said))):
        opening = _ALONE.match(said[index])
        found = opening and _VERDICT.match(said[index], opening.end())
        if found and _CLAUSE_END.match(said[index], found.end()):
            has_more = any(map(str.isalnum, said[index][found.end() :]))
            if not has_more or index == 0 or any(map(str.isalpha, said[index][: found.start()])):
                return _meaning(found)
    if cut_off:
        return None
    for clause in _REASON.split(said[-1]):
        if mentions := list(_VERDICT.finditer(clause)):
            last = mentions[-1]
            if (verdict := _meaning(last)) == "impossible" or last["negation"]:
                return verdict
            # "I am sure that no way works" and "Is it possible?" do not mean their word.
            before = _CONTRAST.split(clause[: last.start()])[-1]
            after = _CONTRAST.split(clause[last.end() :])[0]
            return None if _DOUBT.search(_VERDICT.sub("", f"{before} {after}")) else verdict
    # "Sure." went with the preamble, and counts only where nothing else does.
    is_sure = _OPENS_WITH_SURE.match(strip_thinking(text)) and not _DOUBT.search(said[-1])
    return "sure" if is_sure else None


def _meaning(found: re.Match[str]) -> Verdict | None:
    meanings = _MEANINGS.get(found["word"].lower())
    return meanings and meanings[bool(found["negation"])]
