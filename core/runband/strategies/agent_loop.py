"""The bases of strategies that use tools, and the loop of action and observation."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Annotated, ClassVar

from pydantic import Field

from runband.calls import Reply
from runband.datasets import DatasetSpec
from runband.errors import InputError
from runband.items import Problem
from runband.schema import Count, key_error
from runband.strategies.actions import FINISH, AgentTurn, read_turn
from runband.strategies.ask import Ask
from runband.strategies.base import Solution
from runband.strategies.phrases import ANSWER_RULE, exchange
from runband.strategies.pool import Example, pool_name
from runband.strategies.prompted import Prompted
from runband.strategies.toolbox import Toolbox, reads_pages
from runband.strategies.turn_parts import without_thoughts
from runband.strategies.unread import Unread
from runband.tools import TOOLS, Tool, truncate_output
from runband.trials import Rule

MaxSteps = Annotated[Count, Field(le=100)]
Actor = Callable[[str, str], Awaitable[str]]


class CorpusStrategy(Prompted):
    """A strategy that works in steps, and may search a corpus."""

    corpus: DatasetSpec | None = None
    """A dataset whose inputs are the passages to search."""
    max_steps: MaxSteps = 6
    """The most actions, after which the model must answer."""

    @cached_property
    def corpus_pool(self) -> str:
        return pool_name(self.corpus, "corpus") if self.corpus else ""

    @property
    def most_calls(self) -> int:
        return self.max_steps + 1


class AgentLoop(CorpusStrategy):
    """Runs the action that the model names and shows it the result, until it names `finish`."""

    keeps_page: ClassVar[bool] = False
    """Whether its `actor` remembers the last search, as `lookup` needs."""

    @abstractmethod
    def tool_names(self) -> Collection[str]: ...

    def actions(self) -> Mapping[str, str]:
        """Each action's description for the model, by name."""
        return {name: TOOLS.load(name).description for name in self.tool_names()}

    async def act(self, name: str, text: str, problem: Problem, ask: Ask) -> str:
        """Runs one action, and returns the observation to show the model."""
        return truncate_output((await self.toolbox(ask).run(name, text)).text)

    def actor(self, problem: Problem, ask: Ask) -> Actor:
        """What runs all the actions of one loop."""
        return lambda name, text: self.act(name, text, problem, ask)

    def toolbox(self, ask: Ask) -> Toolbox:
        return Toolbox(self.tool_names(), self.corpus_pool, ask)

    def action_format(self, form: str) -> str:
        """The instructions that list the actions, and say how to write one."""
        actions = {**self.actions(), FINISH: f"gives the final answer. {form}".strip()}
        listed = "\n".join(f"{name}[...] {does}" for name, does in actions.items())
        return (
            "In each turn write two lines, and then stop to wait for the observation:\n"
            f"Thought: what to do next\nAction: name[input]\nThe actions are:\n{listed}"
        )

    def worked(self, example: Example) -> str:
        if f"{FINISH}[" in example.chain.lower():
            return example.chain
        return f"{example.chain}\nAction: {FINISH}[{example.answer}]".lstrip()

    async def solve(self, problem: Problem, ask: Ask) -> Solution:
        messages, act = self.conversation(problem, ask), self.actor(problem, ask)
        known = {name.lower(): name for name in self.actions()}
        transcript = observation = ""
        for steps_left in reversed(range(self.max_steps + 1)):
            reply = await ask(messages, self)
            turn = read_turn(reply, known, observation)
            if turn.name == FINISH:
                solution = ask.read(Reply(turn.input), problem)
                break
            solution = Solution(None, None, reply.cut_off)
            if turn.name is None:
                solution = _without_action(turn, reply, problem, ask, is_last=not steps_left)
            if _is_stated(solution) or reply.refused or not steps_left:
                break
            if turn.name in known:
                observation = await act(known[turn.name], turn.input)
            else:
                ask.warn(Unread.ACTION)
                names = ", ".join([*known, FINISH])
                observation = f"Write Action: name[input], with one of: {names}."
            last = "" if steps_left > 1 else f"\nNo actions are left. Answer now, and {ANSWER_RULE}"
            messages = messages + exchange(turn.text, f"Observation: {observation}{last}")
            transcript += f"{turn.text}\nObservation: {observation}\n"
        return solution._replace(text=transcript + turn.text)

    def toolkit(self) -> list[Tool]:
        return [TOOLS.load(name)() for name in self.tool_names()]

    def verify_tools(self, key: str) -> None:
        try:
            self.toolkit()
        except InputError as error:
            raise key_error(key, str(error)) from None
        if reads_pages(self.tool_names()) and not self.keeps_page:
            raise key_error(key, "only react can use lookup. Make a react the handler.")
        if reads_pages(self.tool_names()) and "search" not in self.tool_names():
            raise key_error(key, "lookup reads the page that search found. Add search.")
        if "search" in self.tool_names() and self.corpus is None:
            raise key_error("corpus", "search needs one. Name a dataset of passages.")
        if self.corpus is not None and "search" not in self.tool_names():
            raise key_error("corpus", f"nothing searches it. Add search to '{key}'.")


def _without_action(
    turn: AgentTurn, reply: Reply, problem: Problem, ask: Ask, *, is_last: bool
) -> Solution:
    """A thought answers only in the last turn, which demands an answer, and only by stating it."""

    def read(text: str) -> Solution:
        return ask.read(replace(reply, text=text), problem)._replace(reply=reply)

    if not is_last:
        return read(turn.conclusion)
    if not _is_stated(solution := read(turn.text)):
        solution = read(without_thoughts(turn.text))
    if solution.answer is None and not (reply.refused or reply.cut_off):
        ask.warn(Unread.ACTION)
    return solution


def _is_stated(solution: Solution) -> bool:
    return solution.rule not in (None, Rule.FALLBACK, Rule.WHOLE)
