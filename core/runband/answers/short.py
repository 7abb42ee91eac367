"""The base of the short answer types, which all search a reply in the same order."""

import re
from abc import abstractmethod
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar

from runband.answers import markup
from runband.answers.base import NO_ANSWER, AnswerType, Judge, Match, Reading
from runband.answers.cues import ANSWER_CUES, SHORT_CUE, CueIndex, Follows
from runband.answers.lenient_json import JsonNumber
from runband.answers.locate import answer_field, locate
from runband.answers.new_questions import new_questions
from runband.answers.prose import NO_VALUE, REASON, REFUSAL, UNDECIDED
from runband.answers.statements import (
    MAX_LINE_LENGTH,
    RETRACTION,
    AnswerStatement,
    statements,
)
from runband.answers.targets import as_text, target_values
from runband.items import Item, Problem
from runband.trials import Rule

_END_MARKS = tuple('.!)]}*"”。')
_TITLE_OR_SENTENCE = re.compile(r"\A\s*+#|(?::| \S++ \S+[.!])[*\s]*+\Z")
_MAX_RESTARTS = 4
_MAX_ANSWER_WORDS = 4
_FINDERS = {Rule.JSON: answer_field, Rule.TAG: markup.last_tag, Rule.BOX: markup.last_box}


class ShortAnswer(AnswerType):
    """Looks for an answer in JSON, a tag, a box, a statement, the whole reply, and then its prose.

    A subclass recognises its own answers in `read_whole`, `read_prefix` and `read_prose`. Each gets
    text that went through `clean`, and returns a canonical answer, None, or UNDECIDED.
    """

    cues: ClassVar = ANSWER_CUES + SHORT_CUE
    free_form: ClassVar = False
    """Whether almost any text could be an answer, so that a fragment looks like a whole one."""
    has_working: ClassVar = False
    """Whether the reasoning is full of things that look like answers, as it is of numbers."""
    max_length: ClassVar[int] = MAX_LINE_LENGTH

    @cached_property
    def _cue_index(self) -> CueIndex:
        return CueIndex(self.cues)

    def clean(self, text: str) -> str:
        return markup.strip_formatting(text)

    @abstractmethod
    def read_whole(self, text: str, problem: Problem) -> str | None:
        """The answer, if the text is nothing else."""

    @abstractmethod
    def read_prefix(self, text: str, problem: Problem) -> str | None:
        """The answer that the text starts with."""

    @abstractmethod
    def read_prose(self, text: str, problem: Problem) -> str | None:
        """The answer that the text concludes with, as a best guess."""

    def read_opening(self, text: str, problem: Problem) -> str | None:
        """The answer that a reply opens with, before it explains."""
        return None

    def stated_text(self, statement: AnswerStatement, text: str) -> str:
        """The text after a statement's cue that may be its answer."""
        return statement.line

    def finished_part(self, claim: str) -> str | None:
        """What is certain of a statement that runs into a cut, or None if all of it is."""
        if claim.endswith("." if self.free_form else _END_MARKS):
            return None
        return claim[: claim.rfind(". " if self.free_form else " ") + 1]

    @abstractmethod
    def parse_value(self, value: Any, problem: Problem) -> str:
        """Converts one value of a target to a canonical answer. Raises UnreadableTarget."""

    def target(self, item: Item) -> tuple[str, ...]:
        values = target_values(item.target, self.spec.field, verbatim=self.free_form)
        return tuple(self.parse_value(value, item.problem) for value in values)

    def write(self, item: Item) -> str:
        return self.as_reply(self.target(item)[0])

    async def check(self, answer: str, target: Any, problem: Problem, judge: Judge) -> Match:
        return Match(answer in target)

    def read(self, text: str, problem: Problem, *, cut_off: bool = False) -> Reading:
        if not markup.names_marker(self.spec.pattern):
            text = markup.strip_thinking(text, keep_boxes=True)
        if self.spec.field or self.spec.pattern:
            value, rule = locate(text, self.spec.field, self.spec.pattern, cut_off=cut_off)
            return _reading(self.read_value(value, problem), rule)
        for question in islice(new_questions(text), _MAX_RESTARTS):
            before = text[: question.start]
            reading = self._read(before, problem, cut_off=False)
            restated = question.restates(problem.input, reading.answer or "")
            may_be_own = restated or question.is_styled
            if reading.answer and not (may_be_own and self._may_be_preamble(before, reading)):
                return reading
            if not restated:
                break
        return self._read(text, problem, cut_off=cut_off)

    def read_value(self, value: Any, problem: Problem) -> str | None:
        """Reads a value that the reply marked as its answer: a JSON field, a tag or a box."""
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        if value is None or isinstance(value, list | dict):
            return None
        if isinstance(value, JsonNumber):
            return self.read_json_number(value, problem)
        text = as_text(value).strip()
        if box := markup.last_box(text):
            text = box[0]
        if len(text) > self.max_length:
            stated = self._read_stated(text, problem, cut_off=False)
            return stated[0] if stated else None
        cleaned = self.clean(text)
        if (answer := self.read_whole(cleaned, problem)) is not None:
            return answer
        if stated := self._read_stated(text, problem, cut_off=False):
            return stated[0]
        answer = self.read_prefix(cleaned, problem)
        return self.read_prose(cleaned, problem) if answer is None else answer

    def read_json_number(self, value: JsonNumber, problem: Problem) -> str | None:
        return self.read_whole(str(value), problem)

    def _may_be_preamble(self, text: str, reading: Reading) -> bool:
        if self.free_form and reading.rule is Rule.WHOLE:
            return _TITLE_OR_SENTENCE.search(text) is not None
        return reading.rule is Rule.FALLBACK

    def _read(self, text: str, problem: Problem, *, cut_off: bool) -> Reading:
        for _ in range(_MAX_RESTARTS):
            answer, rule, end = self._best_evidence(text, problem, cut_off=cut_off)
            if end >= len(text) or not (retraction := RETRACTION.search(text, end)):
                break
            text = text[retraction.end() :]
        return _reading(answer, rule)

    def _best_evidence(
        self, text: str, problem: Problem, *, cut_off: bool
    ) -> tuple[str | None, Rule, int]:
        """The best answer, its rule, and the offset after which the reply might retract it."""
        marked = False
        for rule, find in _FINDERS.items():
            if found := find(text):
                answer = self.read_value(found[0], problem)
                # A free-form answer may itself be JSON.
                is_answer = self.free_form and isinstance(found[0], list | dict)
                if answer is not None or (rule is Rule.JSON and not is_answer):
                    return answer, rule, found[1]
                marked = rule is not Rule.JSON
        if stated := self._read_stated(text, problem, cut_off=cut_off):
            return stated[0], Rule.STATED, stated[1]
        if marked:
            return None, Rule.FALLBACK, len(text)
        head = self.clean(text.strip()[:MAX_LINE_LENGTH])
        if not cut_off and len(text.strip()) <= self.max_length:
            entire = head if len(text) <= MAX_LINE_LENGTH else self.clean(text.strip())
            if (answer := self.read_whole(entire, problem)) is not None:
                return answer, Rule.WHOLE, len(text)
        if answer := self.read_opening(head, problem):
            return answer, Rule.STATED, 0
        if cut_off:
            return None, Rule.FALLBACK, len(text)
        tail = text[self._end_of_working(text) :].strip()
        if len(tail) > MAX_LINE_LENGTH:
            tail = tail[-MAX_LINE_LENGTH:].partition(" ")[2]
        return self.read_prose(self.clean(tail), problem), Rule.FALLBACK, len(text)

    def _end_of_working(self, text: str) -> int:
        """Where an answer is stated in words. What comes before that is not the answer."""
        if self.has_working:
            for statement in statements(text, self._cue_index, incidental=False):
                if statement.follows is Follows.ANYTHING and any(map(str.isalpha, statement.line)):
                    return statement.after
        return 0

    def _read_stated(self, text: str, problem: Problem, *, cut_off: bool) -> tuple[str, int] | None:
        """The answer of the last statement that gives one, and where its cue starts."""
        fragment = ""
        for statement in statements(text, self._cue_index, cut_off=cut_off):
            claim = self.stated_text(statement, text)
            certain = self.finished_part(claim) if cut_off and text.endswith(claim) else None
            if certain is not None:
                answer = self.read_prefix(self.clean(certain), problem) if certain else None
                if answer is None and statement.follows is Follows.ANYTHING:
                    fragment = claim
            else:
                answer = self._read_statement(statement, self.clean(claim).strip(), problem)
            if answer is not None:
                # A new answer that was cut short withdraws this one; a repeat of it does not.
                return (answer if claim.startswith(fragment) else UNDECIDED), statement.start
        return None

    def _read_statement(
        self, statement: AnswerStatement, claim: str, problem: Problem
    ) -> str | None:
        if statement.follows is Follows.ONLY_ANSWER:
            if self.free_form and not statement.last:
                return None
            answer = self.read_whole(claim, problem)
            return UNDECIDED if not answer and statement.last and NO_VALUE.match(claim) else answer
        if self.free_form and statement.follows is Follows.ANSWER:
            return None
        answer = self.read_prefix(claim, problem)
        if answer is not None or statement.follows is Follows.ANSWER:
            return answer
        if REFUSAL.search(claim) or NO_VALUE.match(claim):
            return UNDECIDED
        # Prose counts only as one closing sentence: anything else may start the reasoning.
        if statement.closing and not claim.endswith(":") and len(markup.sentences(claim)) == 1:
            gist = REASON.split(claim, maxsplit=1)[0]
            in_words = self.has_working and 0 < len(gist.split()) <= _MAX_ANSWER_WORDS
            if in_words and gist != claim and not self.read_prose(gist, problem):
                return UNDECIDED  # Its reason is no answer.
            return self.read_prose(claim, problem)
        return None


def _reading(answer: str | None, rule: Rule) -> Reading:
    return Reading(answer, rule) if answer else NO_ANSWER
