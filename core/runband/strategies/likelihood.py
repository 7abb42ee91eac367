"""`likelihood`: multiple choice by the probability of each choice's text, with nothing written."""

import re
from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase
from typing import Literal, Self

from runband.answers import AnswerType
from runband.answers.choice_options import listed_options, options_of
from runband.calls import CallFailed, Purpose, Reply
from runband.errors import InputError
from runband.items import Message, Problem, verbatim_text
from runband.schema import key_error
from runband.strategies.ask import Ask
from runband.strategies.base import Solution
from runband.strategies.pool import Example
from runband.strategies.prompted import Prompted
from runband.strategies.unsampled import refuse_sampling
from runband.trials import Rule

TIE = "the likeliest choices were tied, so the first of them was taken"

_HEADING = re.compile(r"(?:\b(?:answer )?(?:options|choices)|选项)[:：]\Z", re.IGNORECASE)


class Likelihood(Prompted):
    """Picks the choice whose text the model finds likeliest after the question."""

    inherits = frozenset({"model", "system", "prompt", "layout"})
    can_continue = True

    normalize: Literal["none", "characters", "tokens"] = "none"
    """Divides a choice's log-likelihood by its length in this unit, so long ones do not lose."""

    @property
    def purpose(self) -> Purpose:
        return "likelihood"

    async def solve(self, problem: Problem, ask: Ask) -> Solution:
        choices = _choices(problem, ask.answers)
        context = self._context(self.conversation(self._posed(problem, ask), ask))
        # A token holds the space before a word, so the space goes with the choice.
        stripped = context.rstrip()
        space = context[len(stripped) :] or " "
        turns: list[Message] = [{"role": "choice", "content": space + text} for text in choices]
        reply = await ask([{"role": "user", "content": stripped}, *turns], self)
        if reply.refused:
            return ask.read(reply, problem)
        scores = self._scores(reply, list(choices))
        if scores.count(best := max(scores)) > 1:
            ask.warn(TIE)
        text, answer = list(choices.items())[scores.index(best)]
        return Solution(answer, Rule.WHOLE, text=text, reply=replace(reply, text=text))

    def _scores(self, reply: Reply, texts: Sequence[str]) -> list[float]:
        # By text, since a rescored job may list its labels in another order.
        scored = {text: at for at, text in enumerate(reply.output.get("choices", ()))}
        if not scored.keys() >= set(texts):
            raise CallFailed(f"{self.model} did not score each of the {len(texts)} choices")
        totals, tokens = reply.output["log_likelihoods"], reply.output["tokens"]
        lengths = {"none": [1] * len(totals), "tokens": tokens, "characters": [*map(len, scored)]}
        return [totals[scored[text]] / lengths[self.normalize][scored[text]] for text in texts]

    def _posed(self, problem: Problem, ask: Ask) -> Problem:
        """The problem with no list of options, unless a template decides what to show."""
        if ask.answers.spec.type == "label":
            return problem if "prompt" in self.templates else replace(problem, choices=[])
        if "prompt" in self.templates:
            return replace(problem, choices=list(options_of(problem)))
        text = problem.input if problem.choices else _without_options(problem.input)
        return replace(problem, input=text, choices=[])

    def _pick_examples(self, problem: Problem, ask: Ask) -> list[Example]:
        # Without its options, it would pass for every row that has the same input, or none.
        problem = replace(problem, choices=ask.context.problem.choices)
        return [
            each._replace(problem=self._posed(each.problem, ask), answer=_right(each, ask.answers))
            for each in super()._pick_examples(problem, ask)
        ]

    def _context(self, turns: list[Message]) -> str:
        """The turns as one text, in which each answer stands where a choice will."""
        if (text := verbatim_text(turns)) is not None:
            return text
        text = ""
        for turn in turns:
            if turn["role"] != "assistant":
                text += "\n\n" if text else ""
            elif not text[-1:].isspace():
                text += "\n" if self.opening else " "
            text += turn["content"]
        return text

    def check(self, problem: Problem, answers: AnswerType) -> None:
        super().check(problem, answers)
        if problem.images:
            raise InputError("likelihood scores text alone, and the item has pictures.")
        _choices(problem, answers)

    def with_defaults(self) -> Self:
        return self.replace(temperature=0)  # so that a vote over it is refused

    def verify(self, written: Self) -> None:
        super().verify(written)
        refuse_sampling(written, "likelihood")
        if self.examples and (self.examples.chain or self.examples.generate):
            key = "examples.chain" if self.examples.chain else "examples.generate"
            raise key_error(key, "likelihood's examples show only their answers. Remove it.")


def _choices(problem: Problem, answers: AnswerType) -> dict[str, str]:
    """The answer that each text stands for. Of two options with one text, the first."""
    spec, choices = answers.spec, dict[str, str]()
    if spec.type == "label":
        listed = problem.choices or spec.labels or ()
        named = [(text, answers.read(text, problem).answer or text) for text in listed]
    elif spec.type == "choice" and not spec.multiple:
        named = list(zip(options_of(problem), ascii_uppercase, strict=False))
    else:
        raise InputError("likelihood picks one choice, so it needs 'answer: choice' or 'label'.")
    if len(named) < 2:
        raise InputError(
            "likelihood needs two choices or more. Name their columns in dataset.choices, list "
            "them in the input, or give answer.labels."
        )
    for text, answer in named:
        if not text.strip():
            raise InputError(f"option {answer} is empty, so it has no likelihood.")
        choices.setdefault(text.strip(), answer)
    return choices


def _right(example: Example, answers: AnswerType) -> str:
    """The text of an example's right choice."""
    answer = answers.read(example.answer, example.problem).answer
    if answers.spec.type == "label":
        return answer or example.answer
    texts = dict(zip(ascii_uppercase, options_of(example.problem), strict=False))
    if answer not in texts:
        raise InputError("an example has no options, and likelihood shows the right one's text.")
    return texts[answer]


def _without_options(question: str) -> str:
    """The question less its list of options, and any heading of that list."""
    if not (listed := listed_options(question)):
        return question
    before = _HEADING.sub("", question[: listed[0].marker].rstrip())
    return before.rstrip() + question[listed[-1].end :].rstrip()
