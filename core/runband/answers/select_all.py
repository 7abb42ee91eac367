"""`choice` with `multiple`: the set of all the options that apply."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, ClassVar

from runband.answers import markup, prose
from runband.answers.base import DatasetScan
from runband.answers.choice import ChoiceAnswer
from runband.answers.choice_options import LETTERS, options_of
from runband.answers.closed_set import ASSERTED, emphasis
from runband.answers.cues import Follows, make_cues
from runband.answers.languages import any_word
from runband.answers.numerals import Mention
from runband.answers.prose import UNDECIDED
from runband.answers.selections import (
    LONE_LETTER,
    NO_OPTION,
    ONLY_LETTERS,
    RUN_TOGETHER,
    SelectionScan,
    join_letters,
    selected_values,
    split_letters,
    without_ranges,
)
from runband.answers.spec import AnswerSpec
from runband.answers.statements import MAX_LINE_LENGTH, AnswerStatement
from runband.items import Item, Problem

_SEPARATOR = rf"(?:[,;/&|+、，；]|\band\b|{any_word('and_')})"
_BETWEEN = re.compile(
    rf"(?:[{prose.DECORATION}.]|{_SEPARATOR}|\boption\b|{any_word('option')}|{any_word('filler')})*+",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(r"\W*+(?:(?:only|both|options|choices|letters) )++", re.IGNORECASE)
_BULLET = re.compile(r"^[ \t]*+(?:[-•]|\d\d?[.)]) ", re.MULTILINE)
_ALL = re.compile(r"\W*+all(?: of (?:them|these|the \w++))?\W*+", re.IGNORECASE)
_REFUTED = re.compile(rf"[{prose.DECORATION}]*+(?:aren['’]t|do not|don['’]t)\b")
_ARE = r"(?:\*\*)? (?:are|would be)\b[*_ ]{0,4}:?|[*_ ]{0,4}:"
_MAX_LINES = 60


class SelectAllAnswer(ChoiceAnswer):
    form = "The answer is the letters of all the options that apply, with commas between them."
    cues: ClassVar = [
        *ChoiceAnswer.cues,
        *make_cues("answers|answer(s)|correct options|correct choices", _ARE, Follows.ANYTHING),
    ]

    @classmethod
    def survey(cls, spec: AnswerSpec) -> DatasetScan | None:
        return super().survey(spec) and SelectionScan(spec.field)

    def clean(self, text: str) -> str:
        return without_ranges(super().clean(text))

    def mentions(self, text: str, problem: Problem) -> list[Mention]:
        letters = LETTERS[: len(options_of(problem)) or len(LETTERS)]
        if ONLY_LETTERS.fullmatch(text):  # Here, "a" is no article.
            lone = ((found.span(), found[0].upper()) for found in LONE_LETTER.finditer(text))
            return [Mention(*span, letter if letter in letters else None) for span, letter in lone]
        mentions = super().mentions(text, problem)
        for run in RUN_TOGETHER.finditer(text):
            in_order = "".join(letter for letter in letters if letter in run[0]) == run[0]
            if in_order and not any(m.start <= run.start() < m.end for m in mentions):
                mentions += (Mention(at, at + 1, text[at]) for at in range(*run.span()))
        return sorted(mentions, key=lambda mention: mention.start)

    def stated_text(self, statement: AnswerStatement, text: str) -> str:
        """The lines that follow too, since the options may have one each."""
        if statement.follows is Follows.ONLY_ANSWER:
            return statement.line
        return text[statement.after : statement.after + MAX_LINE_LENGTH]

    def finished_part(self, claim: str) -> str:
        """The first line, if the next one shows that the list has ended."""
        line, _, rest = claim.partition("\n")
        rest = rest.lstrip()
        goes_on = len(rest) < 12 or _BULLET.match(rest) or LONE_LETTER.search(rest[:4])
        return "" if goes_on else line

    def read_value(self, value: Any, problem: Problem) -> str | None:
        if not isinstance(value, list):
            return super().read_value(value, problem)
        read = super().read_value
        answers = [read(element, problem) for element in value[: len(LETTERS)]]
        if not all(answers):
            return UNDECIDED
        return join_letters(split_letters("".join(map(str, answers))))

    def read_whole(self, text: str, problem: Problem) -> str | None:
        if len(text) > MAX_LINE_LENGTH:
            return None
        text = _BULLET.sub("", text)
        run = self._opening_run(text, problem)
        if run and prose.END.match(text, run[-1].end):
            return _selection(run)
        if _ALL.fullmatch(text) and (options := options_of(problem)):
            return join_letters(LETTERS[: len(options)])
        return join_letters("") if NO_OPTION.fullmatch(text) else None

    def read_prefix(self, text: str, problem: Problem) -> str | None:
        lines = _BULLET.sub("", text).split("\n", _MAX_LINES)[:_MAX_LINES]
        chosen: list[Mention] = []
        for number, line in enumerate(lines):
            if not line.strip():
                continue
            run = self._opening_run(line, problem)
            if number and not lines[number - 1].strip() and not self.read_whole(line, problem):
                break
            if not run or (number and prose.CLAUSE_CONTINUES.match(line, run[-1].end)):
                break
            if not _is_rejected(line, run):
                chosen += run
            if len(run) > 1:  # The whole list was on this line.
                break
        if chosen:
            return _selection(chosen)
        return self.read_whole(next(iter(markup.sentences(text)), ""), problem)

    def read_opening(self, text: str, problem: Problem) -> str | None:
        paragraph, ended, _ = text.partition("\n\n")
        return self.read_whole(paragraph, problem) if ended else None

    def read_prose(self, text: str, problem: Problem) -> str | None:
        """The last of the most emphatic lists, or else every option that is called right."""
        if closing := self._closing_list(text, problem):
            return closing
        best: tuple[int, list[Mention]] = (0, [])
        asserted: list[Mention] = []
        for sentence in markup.sentences(text):
            mentions = [] if sentence.endswith("?") else self.mentions(sentence, problem)
            for run in _runs(sentence, mentions):
                span = run[0]._replace(end=run[-1].end)
                weight = 0 if _is_rejected(sentence, run) else emphasis(sentence, span)
                if weight > 1 and sentence[: span.start].rstrip("*( ").endswith(" are"):
                    weight = ASSERTED
                if len(run) > 1 and weight > 1 and weight >= best[0]:
                    best = (weight, run)
                elif weight == ASSERTED:
                    asserted += run
        chosen = best[1] if best[0] == ASSERTED else best[1] + asserted
        return _selection(chosen) if chosen else None

    def _closing_list(self, text: str, problem: Problem) -> str | None:
        """The lines that are only options, at the end of the reply or after its last colon."""
        lines = [line for line in text.split("\n") if line.strip()][-_MAX_LINES:]
        listed = list(takewhile(lambda line: self.read_whole(line, problem), reversed(lines)))
        if listed:
            return self.read_whole("\n".join(reversed(listed)), problem)
        _, colon, after = text.rpartition(":\n")
        return self.read_opening(after.lstrip(), problem) if colon else None

    def _opening_run(self, text: str, problem: Problem) -> list[Mention]:
        if lead_in := _LEAD_IN.match(text):
            text = " " * lead_in.end() + text[lead_in.end() :]
        run = next(_runs(text, self.mentions(text, problem)), [])
        return run if run and prose.is_at_start(text, run[0]) else []

    def target(self, item: Item) -> tuple[str, ...]:
        self.check_option_count(item.problem)
        members = selected_values(item.target, self.spec.field, options_of(item.problem))
        return (join_letters(self.parse_value(member, item.problem) for member in members),)


def _runs(text: str, mentions: list[Mention]) -> Iterator[list[Mention]]:
    """Groups the mentions that form one list. One with an "or" has a mention with no answer."""
    run: list[Mention] = []
    for mention in mentions:
        if run and prose.OR.fullmatch(text, run[-1].end, mention.start):
            mention = mention._replace(answer=None)
        elif run and (
            not _BETWEEN.fullmatch(text, run[-1].end, mention.start)
            or _starts_clause(text, run[-1], mention)
        ):
            yield run
            run = []
        run.append(mention)
    if run:
        yield run


def _starts_clause(text: str, last: Mention, mention: Mention) -> bool:
    """Whether the mention is a subject, as B is in "A and C, and B is a wood"."""
    gap = text[last.end : mention.start]
    if ". " in gap:
        return True
    return bool(re.search("[,，;]", gap) and prose.CLAUSE_CONTINUES.match(text, mention.end))


def _is_rejected(text: str, run: list[Mention]) -> bool:
    span = run[0]._replace(end=run[-1].end)
    return prose.is_negated(text, span) or _REFUTED.match(text, span.end) is not None


def _selection(mentions: Iterable[Mention]) -> str:
    letters = [mention.answer or "" for mention in mentions]
    return join_letters(letters) if all(letters) else UNDECIDED
