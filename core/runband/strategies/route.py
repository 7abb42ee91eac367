"""`route`: a different strategy for each kind of item."""

from functools import cached_property
from typing import Annotated, Self

from pydantic import Field

from runband.answers import AnswerSpec, AnswerType, answer_type
from runband.calls import Reply
from runband.datasets import lookup
from runband.datasets.values import as_text
from runband.errors import InputError, suggest
from runband.items import Problem
from runband.schema import key_error
from runband.strategies.ask import Ask
from runband.strategies.base import Solution, Strategy
from runband.strategies.boilerplate import plain_text
from runband.strategies.phrases import reply_text
from runband.strategies.prompted import SideCall
from runband.strategies.registry import AnyStrategy, NameOrStrategy
from runband.strategies.unread import Unread
from runband.text import excerpt


class Route(Strategy):
    """A column, or a classifying call, picks a branch."""

    by: str | SideCall = Field(default={}, validate_default=True)
    """A column's name; or the classifying call's settings, such as its model and prompt."""
    branches: Annotated[dict[str, AnyStrategy], Field(min_length=1, max_length=100)]
    """A strategy for each value."""
    default: NameOrStrategy | None = None
    """A branch's name, or a strategy, for any other value. Without it, a column's value must
    have a branch, and a call that names none takes the first."""

    async def solve(self, problem: Problem, ask: Ask) -> Solution:
        if isinstance(self.by, str):
            return await self._by_column(self.by, problem).solve(problem, ask)
        wording = f"Do not answer that. Reply only with its kind: {', '.join(self.branches)}."
        reply = await ask(self.by.conversation(problem, ask, wording), self.by)
        if (branch := self._branch(self._kind(reply, problem))) is None:
            ask.warn(Unread.ROUTE)
            branch = self._default or next(iter(self.branches.values()))
        return await branch.solve(problem, ask)

    def _kind(self, reply: Reply, problem: Problem) -> str | None:
        """Reads the reply as plain text, or else as it came, since a branch may be named "ok"."""
        text = reply_text(reply)
        for each in plain_text(text), text:
            if kind := self._label_reader.read(each, problem, cut_off=reply.cut_off).answer:
                return kind
        return None

    def _by_column(self, column: str, problem: Problem) -> Strategy:
        try:
            value = as_text(lookup(problem.row, column))
        except KeyError:
            value = ""
        if branch := self._branch(value) or self._default:
            return branch
        raise InputError(
            f"{excerpt(value)} in the column '{column}' has no branch. Add one, or a 'default'."
        )

    def _branch(self, name: str | None) -> Strategy | None:
        return None if name is None else self._by_folded_name.get(name.strip().casefold())

    @cached_property
    def _by_folded_name(self) -> dict[str, Strategy]:
        return {name.strip().casefold(): branch for name, branch in self.branches.items()}

    @cached_property
    def _label_reader(self) -> AnswerType:
        return answer_type(AnswerSpec(type="label", labels=list(self.branches)))

    @property
    def _default(self) -> Strategy | None:
        return self._branch(self.default) if isinstance(self.default, str) else self.default

    @property
    def _destinations(self) -> list[Strategy]:
        return [child for child in self.children() if child is not self.by]

    @property
    def most_calls(self) -> int:
        return max(each.most_calls for each in self._destinations) + isinstance(self.by, SideCall)

    @property
    def columns(self) -> list[str]:
        return [self.by] if isinstance(self.by, str) else []

    def check(self, problem: Problem, answers: AnswerType) -> None:
        for column in self.columns:
            self._by_column(column, problem)

    def recordings(self, model: str) -> int | None:
        needs = [each.recordings(model) for each in self._destinations]
        if None in needs or (isinstance(self.by, SideCall) and self.by.model == model):
            return None
        return max(need or 0 for need in needs)

    def verify(self, written: Self) -> None:
        if len(self._by_folded_name) < len(self.branches) or "" in self._by_folded_name:
            raise key_error(
                "branches", "their names must differ in more than case, and not be blank."
            )
        if isinstance(self.default, str) and self._default is None:
            hint = suggest(self.default, self.branches)
            raise key_error("default", f"there is no branch {excerpt(self.default)}. {hint}")
