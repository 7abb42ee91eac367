"""`text`: the same words, whatever their case, spacing and quotes unless `exact` is set."""

import re
from itertools import takewhile
from typing import Any, ClassVar
from unicodedata import normalize

from runband import limits
from runband.answers import markup
from runband.answers.base import DatasetScan
from runband.answers.languages import any_of
from runband.answers.numerals import Mention
from runband.answers.prose import is_negated
from runband.answers.short import ShortAnswer
from runband.answers.spec import AnswerSpec
from runband.answers.statements import MAX_LINE_LENGTH, AnswerStatement
from runband.answers.targets import UnreadableTarget, as_text, target_values
from runband.items import Item, Problem
from runband.text import excerpt, well_formed

_PAIRS = {"*": "*", "_": "_", "`": "`", '"': '"', "'": "'", "$": "$", "«": "»", "「": "」"}
_TYPOGRAPHY = str.maketrans("‘’“”–−ı", "''\"\"--i")
_COMMA = re.compile(r",(?:(?<!\d,)|(?!\d))")
_WHOLE_NUMBER = re.compile(r"(-?\d++)\.0++")
_QUOTED = re.compile(
    r'(?:\*\*([^*]++)\*\*|"([^"]++)"|“([^”]++)”|`([^`]++)`)(?![, ]*+(?:and |or )?[*"“`])'
)
_EXPLANATION = re.compile(
    r"(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|Sr|vs|No))(?<!\bMrs)\.\**+ (?=[A-Z(])|,? because "
    r"|, (?:since|which) |。"
)
_ENDING = re.compile(rf" ?{any_of('ending')}[.!。।]?$|।$")
_COPULA = re.compile(r" (?:is|are|was|were):? ")
_FRAME = re.compile(
    r"""\*\*(?P<bold>[^*]++)\*\*|`(?P<code>[^`]++)`|(?P<quoted>"[^"]*+"|'[^']*+'|“[^”]*+”)"""
)
_WORD = re.compile(r"\w++")


def canonical_text(text: str) -> str:
    """Normalises case, spacing, commas, surrounding quotes and closing punctuation."""
    if not text.isascii():
        text = normalize("NFC", well_formed(text).casefold())
        text = text.replace("i̇", "i").translate(_TYPOGRAPHY)
    bare = text = " ".join(text.lower().split())
    for _ in range(6):
        bare = bare.rstrip(".!。 ")
        if len(bare) < 3 or _PAIRS.get(bare[0]) != bare[-1]:
            break
        bare = bare[1:-1].lstrip()
    if "," in bare:
        bare = " ".join(_COMMA.sub(" ", bare).split())
    number = _WHOLE_NUMBER.fullmatch(bare)
    return number[1] if number else bare or text


def exact_text(text: str) -> str:
    """Strips only what frames an answer: Markdown, closing full stops and one pair of quotes."""
    bare = text = normalize("NFC", well_formed(text)).replace("\r\n", "\n").strip()
    for _ in range(6):
        bare = bare.rstrip(".。")
        frame = _FRAME.fullmatch(bare)
        if not frame:
            break
        if (quoted := frame["quoted"]) is not None:
            return quoted[1:-1] or '""'
        bare = frame["bold"] or frame["code"]
    return bare or text


class TextAnswer(ShortAnswer):
    free_form: ClassVar = True
    max_length: ClassVar[int] = limits.TEXT_BYTES

    @classmethod
    def survey(cls, spec: AnswerSpec) -> DatasetScan | None:
        return _MultilineScan() if spec.multiline is None else None

    def describe(self, problem: Problem) -> str:
        form = "text" if self.spec.multiline else "a short piece of text"
        exact = ", with its exact case, spacing and commas" if self.spec.exact else ""
        return f"The answer is {form}{exact}."

    def canonical(self, text: str) -> str:
        return exact_text(text) if self.spec.exact else canonical_text(text)

    def stated_text(self, statement: AnswerStatement, text: str) -> str:
        if self.spec.multiline:
            return text[statement.after :]
        if "\n" in text[statement.start : statement.after]:  # It may be a list, an item a line.
            block = text[statement.after : statement.after + MAX_LINE_LENGTH].partition("\n\n")[0]
            if not any(map(_is_prose, block.split("\n"))):
                return block.partition("\n```")[0]
        return statement.line

    def clean(self, text: str) -> str:
        if text.startswith("```") and len(blocks := list(markup.fenced_blocks(text))) == 1:
            return blocks[0][1].strip()
        if self.spec.exact and not text.startswith("\\text"):  # Its backslashes are its own.
            return text
        return markup.strip_formatting(text)

    def read_whole(self, text: str, problem: Problem) -> str | None:
        if not self.spec.multiline:
            lines = text.strip().split("\n")
            if len(lines) > 1 and any(map(_is_prose, lines)):
                return None
            if len(text) <= MAX_LINE_LENGTH and _marked_answer(text, problem):
                return None
        return self.canonical(text) or None

    def read_prefix(self, text: str, problem: Problem) -> str | None:
        if self.spec.multiline:
            return self.canonical(text) or None
        if self.spec.exact and _FRAME.fullmatch(text.removesuffix(".")):
            return self.canonical(text)
        if quoted := _QUOTED.match(text):
            return self.canonical(quoted[0 if self.spec.exact else quoted.lastindex or 0]) or None
        text = _ENDING.sub("", _EXPLANATION.split(text, maxsplit=1)[0])
        if text.count("**") == 1:  # The bold began before "the answer is".
            text = text.replace("**", "")
        return self.canonical(_marked_answer(text, problem) or text) or None

    def read_prose(self, text: str, problem: Problem) -> str | None:
        lines = [line for line in text.split("\n") if line.strip()]
        listed = list(takewhile(lambda line: not _is_prose(line), reversed(lines)))[::-1]
        if listed and lines[-len(listed) - 1 :][0].endswith(":"):
            return self.canonical("\n".join(listed)) or None
        for line in lines[-1:] + lines[:1]:
            if not _is_prose(line):
                return self.read_prefix(line.strip(), problem)
            if marked := _marked_answer(line, problem):
                return self.canonical(marked)
        return self.read_prefix(lines[0], problem) if len(lines) == 1 else None

    def read_value(self, value: Any, problem: Problem) -> str | None:
        if isinstance(value, str):
            box = markup.last_box(value)
            return self.canonical(self.clean(box[0] if box else value)) or None
        return super().read_value(value, problem)

    def parse_value(self, value: Any, problem: Problem) -> str:
        text = as_text(value)
        if answer := self.canonical(self.clean(text.rpartition("\n#### ")[2])):
            return answer
        raise UnreadableTarget(f"the target {excerpt(value)} has no text")

    def write(self, item: Item) -> str:
        text = as_text(target_values(item.target, self.spec.field, verbatim=True)[0])
        return text.rpartition("\n#### ")[2].strip()


class _MultilineScan:
    def __init__(self) -> None:
        self._targets = self._long = 0

    def see(self, target: Any, item: Item) -> None:
        self._targets += 1
        self._long += isinstance(target, str) and "\n" in target.rpartition("\n#### ")[2].strip()

    def options(self) -> dict[str, Any]:
        return {"multiline": self._long * 10 > self._targets}


def _is_prose(line: str) -> bool:
    line = line.rstrip("* ")
    return line.endswith(":") or (line.endswith((".", "!", "?", ",", "。")) and line.count(" ") > 1)


def _marked_answer(sentence: str, problem: Problem) -> str | None:
    """The part of a sentence that is in bold, or that follows the question's words and "is"."""
    emphasised = markup.bold_phrases(sentence)
    if len(emphasised) == 1 and len(emphasised[0]) < len(sentence.strip("*. \n")):
        start = sentence.find(f"**{emphasised[0]}")
        return None if is_negated(sentence, Mention(start, start, None)) else emphasised[0]
    if "?" in problem.input and (copula := _COPULA.search(sentence)):
        subject = set(_WORD.findall(sentence[: copula.start()].lower()))
        if len(subject) > 1 and subject <= {"the", *_WORD.findall(problem.input.lower())}:
            return _EXPLANATION.split(sentence[copula.end() :], maxsplit=1)[0]
    return None
