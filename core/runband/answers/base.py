"""The interface of an answer type."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from runband.answers.spec import AnswerSpec
from runband.calls import Reply
from runband.items import Item, Message, Problem
from runband.text import to_json
from runband.trials import Rule

Judge = Callable[[list[Message]], Awaitable[Reply]]


class Reading(NamedTuple):
    answer: str | None
    """In canonical form: equal answers are equal strings. None if the reply has no answer."""
    rule: Rule | None


NO_ANSWER = Reading(None, None)


class Match(NamedTuple):
    correct: bool
    fields: dict[str, bool] | None = None


class DatasetScan(Protocol):
    """One pass over a dataset, to infer the options that no single row determines."""

    def see(self, target: Any, item: Item) -> None: ...

    def options(self) -> dict[str, Any]:
        """The inferred options. Raises InputError if the dataset leaves one ambiguous."""


class AnswerType(ABC):
    """Reads one kind of answer from replies, and checks it against an item's target."""

    form: ClassVar[str]

    def __init__(self, spec: AnswerSpec) -> None:
        self.spec = spec

    @classmethod
    def survey(cls, spec: AnswerSpec) -> DatasetScan | None:
        """The scan that infers the options missing from the spec, or None if none is missing."""
        return None

    def require(self) -> None:
        """Raises InputError if checking needs a package that is not installed."""
        return

    def given(self, output: dict[str, Any]) -> Self:
        """Itself, for a reply that came with these other fields. Only a judge reads them."""
        return self

    def instruction(self, problem: Problem) -> str:
        """The sentences of a prompt that tell the model what form the answer takes."""
        form = self.describe(problem)
        if self.spec.field:
            return f'{form} Put it in the "{self.spec.field}" field of a JSON object.'
        return form

    def describe(self, problem: Problem) -> str:
        return self.form

    @abstractmethod
    def target(self, item: Item) -> Any:
        """Parses the item's target into what `check` takes. Raises UnreadableTarget."""

    def render(self, item: Item) -> str:
        """The item's target as a model should write it, in JSON if the spec has a `field`."""
        written = self.write(item)
        if not self.spec.field:
            return written
        return to_json({self.spec.field: written}).decode()

    def as_reply(self, answer: str) -> str:
        """A canonical answer as a reply should write it, so that it is read as the same one."""
        return answer

    @abstractmethod
    def write(self, item: Item) -> str: ...

    @abstractmethod
    def read(self, text: str, problem: Problem, *, cut_off: bool = False) -> Reading:
        """Extracts the answer from a reply. Takes linear time, and never raises."""

    def read_reply(self, reply: Reply, problem: Problem) -> Reading:
        """As `read`, for a type that looks at more than the text."""
        return self.read(reply.text, problem, cut_off=reply.cut_off)

    @abstractmethod
    async def check(self, answer: str, target: Any, problem: Problem, judge: Judge) -> Match:
        """Compares an answer with the parsed target. Raises CallFailed when it cannot tell."""
