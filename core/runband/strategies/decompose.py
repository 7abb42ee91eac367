"""`decompose`: decomposed prompting, with a planner and handlers."""

import re
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import Field

from runband.answers import AnswerSpec, AnswerType, Judge, Match, Reading
from runband.answers.base import NO_ANSWER
from runband.answers.markup import strip_thinking
from runband.items import Item, Problem
from runband.schema import Count, key_error
from runband.strategies.actions import FINISH
from runband.strategies.agent_loop import AgentLoop
from runband.strategies.ask import Ask
from runband.strategies.base import Strategy
from runband.strategies.boilerplate import content_lines
from runband.strategies.registry import NameOrStrategy
from runband.strategies.unread import Unread
from runband.tools import TOOLS, truncate_output
from runband.trials import Rule

RECURSE = "decompose"

_STATED = re.compile(r"(?:answer is\b|^(?:final )?answer:)[:\s]*+", re.IGNORECASE | re.MULTILINE)


class Decompose(AgentLoop):
    """A planner writes sub-questions, and hands each to a strategy, a tool or itself."""

    handlers: Annotated[dict[str, NameOrStrategy], Field(min_length=1, max_length=50)] = Field(
        default={"ask": {"strategy": "cot"}, "calculator": "calculator"}, validate_default=True
    )
    """By name: a strategy, a tool's name, or decompose for the planner itself."""
    depth: Annotated[Count, Field(le=5)] = 2
    """How many levels of planners there may be, when it hands a question to itself."""

    def tool_names(self) -> list[str]:
        return [h for h in self.handlers.values() if isinstance(h, str) and h != RECURSE]

    def actions(self) -> dict[str, str]:
        usable = {name: h for name, h in self.handlers.items() if h != RECURSE or self.depth > 1}
        return {name: _describe(handler) for name, handler in usable.items()}

    def wording(self, form: str) -> str:
        return (
            "Do not work it out yourself. Split it into simpler questions, and hand over one at a "
            f"time, each complete in itself. {self.action_format(form)}"
        )

    async def act(self, name: str, text: str, problem: Problem, ask: Ask) -> str:
        handler = self._sub_planner() if self.handlers[name] == RECURSE else self.handlers[name]
        if isinstance(handler, str):
            return await super().act(handler, text, problem, ask)
        whole = f"Answer only that. It is one step towards this:\n{problem.input}"
        part = replace(problem, input=text or "(nothing)", choices=[], messages=[], notes=whole)
        (fork,) = ask.forks(1)
        fork.answers = Phrase(AnswerSpec(type="text"))
        solution = await handler.solve(part, fork)
        if solution.answer is None and not (solution.cut_off or solution.refused):
            ask.warn(Unread.SUB_ANSWER)
        return truncate_output(solution.answer or "It gave no answer.")

    def _sub_planner(self) -> Self:
        return self.replace(depth=self.depth - 1, examples=None)

    @property
    def most_calls(self) -> int:
        costs = [child.most_calls for child in self.children()]
        if self.depth > 1 and RECURSE in self.handlers.values():
            costs.append(self._sub_planner().most_calls)
        return self.max_steps * (1 + max(costs, default=0)) + 1

    def verify(self, written: Self) -> None:
        super().verify(written)
        for name in self.handlers:
            if not re.fullmatch(r"\w+", name) or name.lower() == FINISH:
                raise key_error(f"handlers.{name}", f"its name must be one word, not {FINISH}.")
        self.verify_tools("handlers")


def _describe(handler: str | Strategy) -> str:
    if isinstance(handler, Strategy):
        return "answers one simple question"
    if handler == RECURSE:
        return "answers a question that is still hard"
    return TOOLS.load(handler).description


class Phrase(AnswerType):
    """Reads a sub-question's answer, which need not be of the job's type and is never scored."""

    form = ""

    def read(self, text: str, problem: Problem, *, cut_off: bool = False) -> Reading:
        content = "\n".join(line.text for line in content_lines(text))
        *before, answer = _STATED.split(content or strip_thinking(text))
        answer = "" if cut_off else answer.strip().removesuffix(".")
        return Reading(answer, Rule.STATED if before else Rule.WHOLE) if answer else NO_ANSWER

    def target(self, item: Item) -> Any:
        return item.target

    def write(self, item: Item) -> str:
        return str(item.target)

    async def check(self, answer: str, target: Any, problem: Problem, judge: Judge) -> Match:
        return Match(answer == target)
