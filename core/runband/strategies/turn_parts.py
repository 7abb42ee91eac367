"""Finds the parts of an agent's turn besides its action: thoughts, observations, a conclusion."""

import re
from itertools import islice

from runband.answers.markup import sentences
from runband.strategies.boilerplate import plain_text

MARKS = r"[ \t*_`]*+"
LINE = r"^(?:[^\w\n]|_)*+(?:(?:step )?\d{1,3}+[.):](?:[^\w\n]|_)*+)?"
COLON = rf"(?: #?\d{{1,3}}+)?{MARKS}[:：]"
LABEL_END = rf"(?:{COLON}|(?: #?\d{{1,3}}+)?{MARKS}$)"
SENTENCE = rf"(?<=[.!?。])[*_\"]{{0,3}}+ {MARKS}"
FLAGS = re.IGNORECASE | re.MULTILINE

OBSERVATION = re.compile(
    rf"{LINE}observation{LABEL_END}|(?:{SENTENCE}|(?<=\]) {MARKS})observation{COLON}", FLAGS
)
NEXT_PART = re.compile(
    rf"{LINE}(?:(?:thought|action){LABEL_END}|(?-i:Result|Output|Final [Aa]nswer){COLON})"
    rf"|{OBSERVATION.pattern}",
    FLAGS,
)
_THOUGHT = re.compile(rf"{LINE}thought(?:{COLON}|{LABEL_END}\s*+).*+", FLAGS)
_CONCLUSION = re.compile(
    rf"{LINE}(?:(?:(?:so|thus|therefore|hence),? )?(?:the )?{MARKS}(?:final )?answer"
    rf"(?:{MARKS}is\b|{LABEL_END}|[>\"])|boxed\b)",
    FLAGS,
)
_HEDGE = re.compile(r"\b(?:probably|maybe|perhaps|might|guess|suspect|i think|i believe)\b", re.I)
_INTENTION = re.compile(
    r"\b(?:let me|let['’]s|i['’]ll|(?:i|we) (?:will|should|must|(?:still )?need to)) (?:\w++ )?"
    r"(?:double-)?(?:check|verify|confirm|search|look|use|calculate|compute|run|make sure)\b",
    re.IGNORECASE,
)
WORD = re.compile(r"\w++")
_FACT = re.compile(r"\b\d\w*+|(?<=[\w,] )[A-Z]\w++")


def without_thoughts(text: str) -> str:
    return _THOUGHT.sub("", text).strip()


def invented_observation(text: str, observed: str) -> int:
    """Where the model starts to make up an observation, or the text's length."""
    for label in islice(OBSERVATION.finditer(text), 2):
        following = NEXT_PART.search(text, label.end())
        first_line = text[label.end() : following and following.start()].strip("*_ \n")
        repeats = _restates(first_line.partition("\n")[0], observed)
        if not repeats or NEXT_PART.search(text[: label.start()]):
            return label.start()
    return len(text)


def _restates(line: str, observed: str) -> bool:
    """Whether the line draws on the observation, and adds no number or name to it."""
    said, real = (set(WORD.findall(each.casefold())) for each in (line, observed))
    facts = {fact.casefold() for fact in _FACT.findall(line)}
    return bool(real) and facts <= real and len(said & real) >= min(3, len(said), len(real))


def conclusion_of(text: str) -> str:
    """What follows the thoughts, unless the model is unsure of it or means to go on."""
    if thoughts := list(_THOUGHT.finditer(text)):
        stated = _CONCLUSION.search(text, thoughts[-1].end())
        text = text[stated.start() :] if stated else ""
    said = sentences(plain_text(text)) or [""]
    claim = next((each for each in reversed(said) if "answer" in each.lower()), "")
    is_hedged = _HEDGE.search(claim) and "final answer" not in claim.lower()
    return "" if is_hedged or _INTENTION.search(said[-1]) else text
