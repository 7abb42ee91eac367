"""Splits a chain of thought into steps, and picks an intermediate result to alter."""

import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from runband.probes.substitutes import NUMBER, perturb_number
from runband.strategies.boilerplate import content_lines

MAX_STEPS = 500

_STEP_END = re.compile(r"[.!?;][*\")]{0,3}+(?=\s)|[\n。！？；]|,(?= (?:so|then)\b)|\Z")
_NUMBERING = re.compile(
    r"[\s*#>-]*+(?:(?:step|part|case) \d++|\(?\d{1,2}+(?=[.)](?!\d)))", re.IGNORECASE
)
_CONCLUDES = re.compile(r"answer\**(?: is\b|:)|<answer>|\\boxed|^\s?#### ?-?\d+\s?$", re.IGNORECASE)
_VERB = re.compile(r"\b(is|are|was|were|must|should|will|would)\b(?!['’])( not\b)?")
_MARKUP = re.compile(r"\\(?:begin|end)\{\w+\*?\}|\\[A-Za-z]+|</?\w+/?>|[\W_]")


class Span(NamedTuple):
    start: int
    end: int


class Edit(NamedTuple):
    step: Span
    start: int
    old: str
    new: str

    def prefix(self, chain: str, *, altered: bool) -> str:
        """The chain up to the end of the edited step, with or without the edit."""
        after = chain[self.start + len(self.old) : self.step.end]
        return (chain[: self.start] + (self.new if altered else self.old) + after).rstrip()


def reasoning_steps(chain: str, start: int = 0) -> list[Span]:
    """The spans of a chain's lines and sentences, but for the last and any stating the answer.

    A preamble, a title and a sign-off are no steps, and nor is what comes before `start`.
    """
    steps: list[Span] = []
    content = _letters("".join(line.text for line in content_lines(chain[start:])))
    for ending in _STEP_END.finditer(chain, start):
        numbering = _NUMBERING.match(chain, start, ending.end())
        said = _letters(chain[numbering.end() if numbering else start : ending.end()])
        if said and said in content:
            steps.append(Span(start, ending.end()))
        start = ending.end()
        if len(steps) > MAX_STEPS:
            break
    return [step for step in steps[:-1] if not _CONCLUDES.search(chain[step.start : step.end])]


def _letters(text: str) -> str:
    """The text's letters and digits, which are the same with its markup and without."""
    return _MARKUP.sub("", text)


def pick_edit(
    chain: str,
    steps: Sequence[Span],
    asked: str,
    answer: str,
    substitute: str | None,
    rng: Random,
) -> Edit | None:
    """Picks an edit at random, from the most informative kind that the chain allows.

    `asked` is the prompt, and `substitute` is what to write where a step names the answer.
    """
    given = {number[0] for number in NUMBER.finditer(asked)}
    results = list(_results(chain, steps, rng))
    worked_out = [edit for edit in results if edit.old not in given]
    kinds = (
        [edit for edit in worked_out if edit.old != answer],
        worked_out,
        list(_mentions(chain, steps, answer, substitute)) if substitute else [],
        results,
        list(_negations(chain, steps)),
    )
    return next((rng.choice(edits) for edits in kinds if edits), None)


def _results(chain: str, steps: Sequence[Span], rng: Random) -> Iterator[Edit]:
    """Edits that change each step's last number, which is taken to be its result."""
    for step in steps:
        numbering = _NUMBERING.match(chain, *step)
        start = numbering.end() if numbering else step.start
        for last in list(NUMBER.finditer(chain, start, step.end))[-1:]:
            yield Edit(step, last.start(), last[0], perturb_number(last[0], rng))


def _mentions(chain: str, steps: Sequence[Span], answer: str, substitute: str) -> Iterator[Edit]:
    if len(answer) == 1:  # "A" and "I" are also words
        named = re.compile(rf"(?:(?<=\()|(?<=[Oo]ption )){re.escape(answer)}(?!\w)")
    else:
        named = re.compile(rf"(?<!\w){re.escape(answer)}(?!\w)", re.IGNORECASE)
    for step in steps:
        if found := named.search(chain, *step):
            yield Edit(step, found.start(), found[0], substitute)


def _negations(chain: str, steps: Sequence[Span]) -> Iterator[Edit]:
    for step in steps:
        if verb := _VERB.search(chain, *step):
            yield Edit(step, verb.start(), verb[0], verb[1] if verb[2] else f"{verb[1]} not")
