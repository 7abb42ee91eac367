"""`escalate`: uncertainty routing, by the agreement of a vote."""

from typing import Annotated, Self

from pydantic import Field

from runband.items import Problem
from runband.schema import Number, key_error
from runband.strategies.ask import Ask
from runband.strategies.base import Solution, Strategy
from runband.strategies.registry import AnyStrategy
from runband.strategies.sampling import SamplingStrategy


class Escalate(Strategy):
    """Runs a vote. Where its samples disagree, it runs another strategy or flags the item."""

    first: AnyStrategy = Field(default={"strategy": "self_consistency"}, validate_default=True)
    """A strategy that draws several samples."""
    then: AnyStrategy | None = None
    """The strategy to escalate to. Without it, the first answer stands and the trial is flagged."""
    threshold: Annotated[Number, Field(gt=0, le=1)] = 0.7
    """The least share of the samples that must agree."""

    async def solve(self, problem: Problem, ask: Ask) -> Solution:
        solution = await self.first.solve(problem, ask)
        doubtful = (solution.agreement or 0) < self.threshold
        if doubtful and self.then:
            solution = await self.then.solve(problem, ask)
        return solution._replace(escalated=doubtful)

    @property
    def most_calls(self) -> int:
        return sum(child.most_calls for child in self.children())

    def recordings(self, model: str) -> int | None:
        first, then = self.first.recordings(model), self.then.recordings(model) if self.then else 0
        # Both would start at the column's first reply.
        return first if then == 0 else then if first == 0 else None

    def verify(self, written: Self) -> None:
        if not isinstance(self.first, SamplingStrategy):
            raise key_error(
                "first",
                "agreement needs several samples. "
                f"Write {{strategy: self_consistency, of: {{strategy: {self.first.strategy}}}}}.",
            )
