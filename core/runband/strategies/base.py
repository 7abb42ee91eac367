"""The interface of a strategy: inherited settings, bounds on its calls, and `solve`."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

from pydantic_core import PydanticCustomError

from runband.answers import AnswerType
from runband.calls import Reply
from runband.items import Message, Problem
from runband.schema import Documented, key_error
from runband.strategies.settings import Settings
from runband.tools import Tool
from runband.trials import Rule

if TYPE_CHECKING:
    from runband.strategies.ask import Ask

Ability = Literal["logprobs", "first_token"]


class Solution(NamedTuple):
    answer: str | None
    rule: Rule | None = None
    cut_off: bool = False
    refused: bool = False
    text: str = ""
    """The reasoning that led to the answer."""
    agreement: float | None = None
    """For a vote: the winner's share of the samples."""
    tallies: Sequence["Tally"] = ()
    """For a choice among samples: the standing after each sample."""
    escalated: bool | None = None
    reply: Reply | None = None
    """What the answer was read from, and checks see. By default, the trial's last reply."""
    conversation: Sequence[Message] = ()
    """The turns that the reply answers, if the model wrote some of them."""
    reward: float | None = None
    """What its environment gave the episode. The answer then only lists the actions."""


class Tally(NamedTuple):
    """The leading answer, its votes and the calls made, after some number of samples."""

    answer: str | None
    agreeing: int
    calls: int
    latest: str | None
    """The newest sample's own answer."""


class Strategy(Settings, Documented):
    """A way of prompting for an answer. It never sees the target, a retry or a database."""

    inherits: ClassVar[Collection[str]] = frozenset(Settings.model_fields)

    strategy: str
    baseline: str | None = None

    @abstractmethod
    async def solve(self, problem: Problem, ask: "Ask") -> Solution: ...

    @property
    def most_calls(self) -> int:
        """The most calls that one trial can make."""
        return 1

    @property
    def most_at_once(self) -> int:
        """The most calls that one trial can have in flight."""
        return max((child.most_at_once for child in self.children()), default=1)

    @property
    def tallied(self) -> int:
        """How many samples its solutions' `tallies` cover, or 0 if it keeps none."""
        return 0

    @property
    def abilities(self) -> Collection[Ability]:
        """The capabilities that every model it calls must have."""
        return ()

    @property
    def columns(self) -> Collection[str]:
        """The columns of `Problem.row` that it reads, other than through a template."""
        return ()

    def toolkit(self) -> Collection[Tool]:
        """The tools that it may use, not counting those of nested strategies."""
        return ()

    def check(self, problem: Problem, answers: AnswerType) -> None:
        """Raises InputError for an item that it cannot handle. Runs before any call."""

    def recordings(self, model: str) -> int | None:
        """How many recorded replies of that model a trial needs; None if it cannot be replayed."""
        return None if any(part.model == model for part in self.parts()) else 0

    def children(self) -> Iterator["Strategy"]:
        for name in type(self).model_fields:
            value = getattr(self, name)
            values = value.values() if isinstance(value, dict) else [value]
            yield from (each for each in values if isinstance(each, Strategy))

    def parts(self) -> Iterator["Strategy"]:
        """Yields this strategy, and every strategy nested in it."""
        yield self
        for child in self.children():
            yield from child.parts()

    def inheriting(self, parent: Settings) -> Self:
        """A copy with the parent's settings where it, and what it nests, have none of their own.

        Raises a `key_error` if the result cannot run.
        """
        inherited = parent.model_fields_set.intersection(self.inherits) - self.model_fields_set
        copy = self.replace(**{name: getattr(parent, name) for name in inherited})
        if "temperature" in inherited and parent.has_default_temperature:
            copy = copy.with_default_temperature(parent.temperature)
        copy = copy.with_defaults()
        nested = {
            name: copy._inherit_nested(getattr(copy, name), name)
            for name in type(self).model_fields
        }
        copy = copy.replace(**{k: v for k, v in nested.items() if v != getattr(copy, k)})
        copy.verify(self)
        return copy

    def with_defaults(self) -> Self:
        """A copy with the strategy's own defaults for the settings that the job left out."""
        return self

    def verify(self, written: Self) -> None:
        """Raises a `key_error` if it cannot run. `written` is the strategy before inheriting."""

    def _inherit_nested(self, value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: self._inherit_nested(v, f"{key}.{name}") for name, v in value.items()}
        if not isinstance(value, Strategy):
            return value
        if value.baseline is not None:
            raise key_error(f"{key}.baseline", "only a whole variant has a baseline. Move it up.")
        return inherit(value, self, key)


def inherit(strategy: Strategy, parent: Settings, key: str) -> Strategy:
    """`strategy.inheriting(parent)`, with any error placed under `key`."""
    try:
        return strategy.inheriting(parent)
    except PydanticCustomError as error:
        context = error.context or {}
        raise key_error(f"{key}.{context['key']}", context["message"]) from None
