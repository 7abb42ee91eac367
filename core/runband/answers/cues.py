"""The phrases that introduce an answer, such as "the answer is"."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from runband.answers.languages import EDGE, LANGUAGES, Language, alternatives, any_word

_ADVERB = r"(?: (?:here|then|therefore|thus|now|still|actually|clearly|probably|most likely))?"
_VERB = r"(?:is|(?:would|should|must|will|has to|seems to|appears to) be|remains|becomes)\b"
_COLON = r"""[*_"'} \u00a0\u202f]{0,5}+(?:[:：=→】]|[-–—] )"""
IS = rf"(?:\*\*)?{_ADVERB} {_VERB}(?:[*_}} ]{{0,4}}:|\}})?|{_COLON}"
_ABOUT = r" (?:to|for|of|in) [^\n:]{1,120}?(?: is\b:?|:)| ?\([^\n()]{1,40}\):"
_HEADING = r"[*_ ]{0,4}$"
_CORRECTION = (
    r"[,.:!—– -]{1,4}(?:no[,.] )?(?:it['’]s|it is|it should be|that should be|i meant?|make that)\b"
)
_HYPOTHETICAL = (
    r"(?:\b(?:if|whether|unless|suppose|assume|assuming|(?:might|may|could) (?:think|say|guess)"
    r"|(?:not|n['’]t) (?:think|believe|sure|mean|say)|hope)(?: that)? (?:the|my|our)(?: \w+)?"
    r"|\b(?:wrong|incorrect|previous|earlier|tempting|naive|common|another|each|hope this)) \0"
)
# As in "the volume of the solution is".
_OF_THE = (
    r"\b(?:(?:of|in|de|en|dans) (?:the|this|each|la|cette|esta)|der|della|nella|[dn]a|each|one)"
    r"(?: \w+)? \0"
)
CHECK = rf"(?:(?:to |let(?:['’]s| me| us) )?(?:double-)?(?:check|verif)|{any_word('check')})"
"""A pattern for the words that open a check of the result."""
_ENDS_WORKING = rf"(?=(?: ?\$?[a-z] ?=)?(?:(?!{CHECK})[^=%]){{0,120}}+(?:\Z|{CHECK}))"
_MAX_CUES = 50


class Follows(Enum):
    """What must follow a cue for it to state an answer."""

    ANYTHING = auto()
    ANSWER = auto()
    """The answer comes first, and more may come after it."""
    ONLY_ANSWER = auto()


class Cue(NamedTuple):
    """A phrase that introduces an answer, such as "answer is"."""

    word: str
    """Found by substring search, which is many times faster than a pattern."""
    pattern: str
    """Matched where the word starts, in lower case. The answer comes after it."""
    follows: Follows
    unstated: str = _HYPOTHETICAL
    """Found just before the word where no answer is stated, as in "if the answer is"."""
    is_weak: bool = False
    """Whether any other cue outranks it, even an earlier one, and a cut voids it."""


class CueIndex:
    """Finds cues by their words."""

    def __init__(self, cues: Iterable[Cue]) -> None:
        self._by_word: dict[str, list[Cue]] = {}
        for cue in cues:
            self._by_word.setdefault(cue.word, []).append(cue)
        self._ascii_words = [word for word in self._by_word if word.isascii()]

    def find(self, lower: str) -> Iterator[tuple[int, int, Cue]]:
        """The start and end of each cue in a text in lower case."""
        words = self._ascii_words if lower.isascii() else self._by_word
        for word in [word for word in words if word in lower]:
            position = len(lower)
            for _ in range(_MAX_CUES):
                if (position := lower.rfind(word, 0, position)) < 0:
                    break
                for cue in self._by_word[word]:
                    if match := _compiled(cue.pattern).match(lower, position):
                        yield position, match.end(), cue


def is_unstated(lower: str, start: int, cue: Cue) -> bool:
    return _compiled(cue.unstated).search(lower[max(start - 40, 0) : start] + "\0") is not None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compiles on first use, since a job meets few of the cues."""
    return re.compile(pattern, re.MULTILINE)


def make_cues(words: str, after: str, follows: Follows, before: str = r"(?<![a-z-])") -> list[Cue]:
    """One cue for each of the "|"-separated words, between the patterns `before` and `after`."""
    return [
        Cue(word, f"{before}{re.escape(word)}(?:{after})", follows) for word in words.split("|")
    ]


def foreign_cues(field: str) -> list[Cue]:
    """The cues for the words in that field of each language."""
    return [
        cue
        for language in LANGUAGES.values()
        if (words := getattr(language, field))
        for cue in _cues_in(language, words)
    ]


def _solution_cues(language: Language) -> list[Cue]:
    after = _qualifiers(language) + _verb(language) + _ENDS_WORKING
    unstated = f"{_OF_THE}|{_unstated(language)}"
    cues = make_cues(language.solution, after, Follows.ANSWER, EDGE)
    return [cue._replace(unstated=unstated, is_weak=True) for cue in cues if cue.word]


def _qualifiers(language: Language) -> str:
    return rf"(?: ?(?:{language.qualifier or '(?!)'})){{0,3}}+"


def _verb(language: Language) -> str:
    return rf" ?{EDGE}(?:{language.verb or '(?!)'}){EDGE}(?:[*_ ]{{0,4}}[:：])?"


def _unstated(language: Language) -> str:
    return rf"{EDGE}(?:{language.unstated or '(?!)'}) ?\0"


def _cues_in(language: Language, words: str) -> list[Cue]:
    qualified, verb = _qualifiers(language), _verb(language)
    linked = rf"{qualified}(?: [a-zà-ÿа-я]{{4,12}})??(?:(?:\*\*)?{verb}|{_COLON})"
    # Some languages need no verb. Without one, the answer must come next.
    bare = _HEADING if words[0].isascii() else f"(?!{linked}){qualified}{EDGE}"
    start = f"(?<!-){EDGE}"
    cues = make_cues(words, linked, Follows.ANYTHING, start)
    cues += make_cues(words, bare, Follows.ANSWER, start)
    return [cue._replace(unstated=_unstated(language)) for cue in cues]


_ENGLISH = Language(solution="solution", verb="is", unstated="if the|whether the")
ANSWER_CUES = [
    *make_cues("answer", f"{IS}|{_ABOUT}", Follows.ANYTHING),
    *make_cues("answer", _HEADING, Follows.ANYTHING, r"(?:(?<=^)|(?<=# )|(?<=\*)|(?<=final ))"),
    *make_cues("####", "(?!#)", Follows.ONLY_ANSWER, "(?<!#)"),
    *make_cues("final result", IS, Follows.ANSWER),
    *make_cues("actually|wait|sorry", _CORRECTION, Follows.ANSWER),
    *make_cues("ans", r"\**:", Follows.ANYTHING),
    *foreign_cues("answer"),
    *make_cues("|".join(alternatives("inverted")), r":?(?![^.\n]{0,80}\?)", Follows.ANSWER),
]
SOLUTION_CUES = [cue for each in (_ENGLISH, *LANGUAGES.values()) for cue in _solution_cues(each)]
"""As in "The solution is 18". They do not suit yes, no or labels, which may judge a solution."""
SHORT_CUE = make_cues("a:", "", Follows.ONLY_ANSWER, "^")
_CLAUSE_START = r"(?:^|(?<=[.,!*#] )|(?<=\*)|(?<=\bso )|(?<=final )|(?<=correct )|(?<=hence ))"
_NOT_A_HEADING = r"(?=\** (?!\d\W*\n\S))"
_NOUNS = "|".join(["answer", "ans.", "ans", *(w for w in alternatives("answer") if w[0].isascii())])
BARE_CUE = make_cues(_NOUNS, _NOT_A_HEADING, Follows.ONLY_ANSWER, _CLAUSE_START)
"""As in "Answer C". It does not suit the types for which "answer key" could be an answer."""
_LETTER_THEN_REMARK = r"(?= \(?[a-z]\)?\**(?:[.!] |,? (?:because|since) ).{0,200}+\s*+\Z)"
CLOSING_LETTER_CUE = [
    cue._replace(is_weak=True)
    for cue in make_cues(_NOUNS, _LETTER_THEN_REMARK, Follows.ANSWER, _CLAUSE_START)
]
"""As in a last line of "Answer C, since it doubles"."""
