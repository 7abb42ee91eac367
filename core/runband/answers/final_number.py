"""Finds the final result among the numbers of a worked solution that states no answer."""

import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import pairwise

from runband.answers import markup, prose
from runband.answers.cues import CHECK
from runband.answers.numerals import Mention

_DIGIT = re.compile(r"\d")
_SIGN = r"(?:[+*×÷·]|\\times|\\div|\\cdot|plus|minus|times|divided by)"
_OPERATOR_AFTER = re.compile(
    rf"[)$ ]*+(?:[a-z]{{1,20}}+ )?(?:{_SIGN}|[-/x]|to(?= \d++(?! (?:decimal|sig"
    r"|d\.?p))))[ ($]*+\d|[a-z]? ?[-+×÷] ?(?:[a-z]\b|$)| \* $"
)
_OPERATOR_BEFORE = re.compile(rf"(?:[\d)]|\b[a-z]) ?(?:{_SIGN}|-)[ ($]*$")
_LARGER_UNIT = re.compile(r" (?:hours?|minutes?|dollars?|feet|foot|ft|pounds?),? (?:and )?")
_SMALLER_UNIT = re.compile(r" (?:minutes?|seconds?|cents?|in(?:ch|ches)?|ounces?)\b")
_ASIDE = re.compile(rf"\W*+(?:{CHECK}|note\b|let me know|confidence)", re.IGNORECASE)
_NUMBERING = re.compile(r"[\s#*]*+(?:step \d++|\d{1,2}\)|\d{1,2}\.(?=\s+\S))", re.IGNORECASE)
_BRACKETED = re.compile(r"\([^()]*+\)|<<[^<>]*+>>|\[\d++\]")
_IS_THE_ANSWER = re.compile(r" is (?:the|my|our) (?:final |correct )?answer\b")
_FURTHER_STEP = re.compile(r"\b(?:so|then|gives?|giving|leav(?:es|ing)|therefore|total of)\b")
_PREPOSITION = re.compile(
    r"\b(?:(in|for|after|over|within|during|across|on|at|by|from|per|among|all|every|each|out of)"
    r"|of|to \w+|\w+ing)(?: (?:an?|the|all|those|these|her|his|their|first|next))* $",
    re.IGNORECASE,
)
_NEXT_WORD = re.compile(r"[ -][^\W\d]{1,4}|[\u3040-\ud7af]")
_SAME_CLAUSE = re.compile(r"(?:[^\W\d]|[ $€£¥]){4,60}")
_ORDINAL = re.compile(r"(?:st|nd|rd|th)\b")
_MAX_MENTIONS = 20


def final_number(
    text: str, question: str, find: Callable[[str], Iterator[Mention]]
) -> Mention | None:
    """The result in the last sentence that has one. For a hedge or refusal its answer is None."""
    in_digits = _DIGIT.search(text)
    for sentence in reversed(markup.sentences(text)):
        if sentence.endswith("?") or _ASIDE.match(sentence):
            continue
        if prose.REFUSAL.search(sentence):
            return Mention(0, 0, None)
        if in_digits and not _DIGIT.search(sentence):
            continue
        if numbering := _NUMBERING.match(sentence):
            sentence = sentence[numbering.end() :]
        for part, is_result in dict.fromkeys(_spans_to_search(sentence)):
            mentions = list(find(part))[: 2 if is_result else None][-_MAX_MENTIONS:]
            index = 0 if is_result and mentions else _main_mention(part, mentions, question)
            if index is not None:
                mention = mentions[index]
                unsure = is_operand(part, mention) or is_one_of_several(part, mentions, index)
                return mention._replace(answer=None) if unsure else mention
    return None


def is_operand(text: str, mention: Mention) -> bool:
    """Whether the number is only part of an unevaluated calculation or of a range."""
    before = text[max(mention.start - 16, 0) : mention.start]
    return bool(_OPERATOR_AFTER.match(text, mention.end) or _OPERATOR_BEFORE.search(before))


def is_one_of_several(text: str, mentions: list[Mention], index: int) -> bool:
    """Whether it pairs with another: "3 or 4", "2 hours and 5 minutes", but not "0.25 or 25%"."""
    nearby = mentions[max(index - 1, 0) : index + 2]
    for first, second in pairwise(nearby):
        larger_unit = _LARGER_UNIT.fullmatch(text, first.end, second.start)
        if larger_unit and _SMALLER_UNIT.match(text, second.end):
            return True
    if len(nearby) < 2 or not prose.is_hedged(text, mentions, index):
        return False
    written = "".join(text[mention.start : mention.end] for mention in nearby)
    if not re.search("[%/]|frac|cent", written):
        return True
    values = [_as_fraction(mention.answer) for mention in nearby]
    return max(values) - min(values) > max(map(abs, values)) / 50


def is_subject(text: str, mentions: list[Mention], question: str) -> bool:
    """Whether the first number is the question's and the next is new: "9 eggs sell for $18"."""
    first, second = mentions
    unit = _NEXT_WORD.match(text, first.end)
    return bool(
        unit
        and _has_number(question, text[first.start : unit.end()])
        and _SAME_CLAUSE.fullmatch(text, first.end, second.start)
        and not _has_number(question, text[second.start : second.end].lstrip("$€£¥"))
    )


def _spans_to_search(sentence: str) -> Iterator[tuple[str, bool]]:
    """The spans to search, best first, each with whether it starts with an equation's result."""
    if bold := [phrase for phrase in markup.bold_phrases(sentence) if _DIGIT.search(phrase)]:
        yield bold[-1].rpartition("=")[2], False
    if named := _IS_THE_ANSWER.search(sentence):
        yield sentence[: named.start()], False
    main = _BRACKETED.sub(" ", sentence)
    claim = prose.REASON.split(main, maxsplit=1)[0]
    for part in claim, main, sentence:
        _, equals, result = part.rpartition("=")
        yield result, bool(equals) and not _FURTHER_STEP.search(result)
    yield sentence, False


def _main_mention(text: str, mentions: list[Mention], question: str) -> int | None:
    """The index of the last number that is not negated, preferring one that is new."""
    kept = [
        n
        for n, mention in enumerate(mentions)
        if not prose.is_negated(text, mention)
        and text[mention.start : mention.end].lower() != "one"
    ]
    if len(kept) > 1:
        kept = [n for n in kept if mentions[n].answer] or kept
        kept = [n for n in kept if not _repeats_question(text, mentions[n], question)] or kept
    return kept[-1] if kept else None


def _repeats_question(text: str, mention: Mention, question: str) -> bool:
    """Whether the number only repeats the question, like the 4 of "7 dozen in 4 weeks"."""
    unit = _NEXT_WORD.match(text, mention.end)
    written = text[mention.start : mention.end]
    if _ORDINAL.match(text, mention.end):
        return True
    if unit and _has_number(question, written + unit[0]):
        return True
    preposition = _PREPOSITION.search(text[max(mention.start - 30, 0) : mention.start])
    return bool(preposition and ((preposition[1] and unit) or _has_number(question, written)))


def _has_number(question: str, number: str) -> bool:
    """Whether the question has that number, and not just its digits inside another."""
    at = question.find(number)
    for _ in range(_MAX_MENTIONS):
        if at < 0:
            break
        end = at + len(number)
        if not question[at - 1 : at].isdigit() and not question[end : end + 1].isdigit():
            return True
        at = question.find(number, end)
    return False


def _as_fraction(answer: str | None) -> Fraction:
    if not answer or len(answer) > 100:
        return Fraction(0)
    return Fraction(answer[:-1]) / 100 if answer.endswith("%") else Fraction(answer)
