"""Turns the calls that a job could make into ranges of tokens and cost."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

from runband.backends.prices import BATCH, Price
from runband.calls import Usage
from runband.engine.prompt_cache import MIN_TOKENS
from runband.intake.dry_run import CallShape, DryRun
from runband.intake.storing import Intake
from runband.models.plan import Estimate, Likely, Range

# Real tokenizers stray about this far from four characters to a token.
FEWER_TOKENS, MORE_TOKENS = 0.7, 1.5

QuotaUse = dict[str, dict[str, float]]
"""For each model, what the job takes from each unit of its quota."""


class Pricing(NamedTuple):
    prices: Mapping[str, Price]
    batchable: Collection[str]
    """The models that have a batch API."""
    batch: bool
    """Whether the job uses it."""
    may_go_live: bool
    """Whether it has a deadline, after which its calls pay in full."""

    @classmethod
    def of(cls, intake: Intake) -> Self:
        batch = intake.validator.experiment.batch
        batchable = {name for name, model in intake.models.items() if model.capabilities.batch}
        return cls(intake.prices, batchable, bool(batch), bool(batch and batch.deadline))

    def cost(self, model: str, usage: Usage, batch: bool) -> float:
        # A call that writes nothing, such as an embedding, is never batched.
        if batch and model in self.batchable and usage.output_tokens:
            usage = usage._replace(service_tier=BATCH)
        return self.prices[model].cost(usage)


class Work(NamedTuple):
    """Some calls, and the least and the most times that they are made."""

    dry_run: DryRun
    least: int
    most: int

    def range(self, measure: Callable[[str, Usage], float]) -> Range:
        def low(call: CallShape) -> float:
            usage = _usage(call, FEWER_TOKENS, min(1, call.max_tokens))
            # It may all come from a prompt cache.
            if call.max_tokens and call.read * MORE_TOKENS >= MIN_TOKENS:
                usage = usage._replace(cached_tokens=usage.input_tokens)
            return measure(call.model, usage)

        def high(call: CallShape) -> float:
            return measure(call.model, _usage(call, MORE_TOKENS, call.max_tokens))

        least, most, unseen, worst, _ = self.dry_run
        seen = sum(high(call) * share for call, share in most.items())
        return Range(
            low=self.least * sum(low(call) * share for call, share in least.items()),
            high=self.most * (seen + unseen * max(map(high, worst), default=0)),
        )


def _usage(call: CallShape, stretch: float, written: int) -> Usage:
    tier, region = call.billed_as
    return Usage(round(call.read * stretch), written, service_tier=tier, region=region)


def estimate_work(
    name: str, works: list[Work], calls: int, prices: Pricing | None, load: QuotaUse
) -> Estimate:
    """Estimates some work, and adds it to `load`. Without `prices`, its cost is not known."""

    def total(measure: Callable[[str, Usage], float]) -> Range:
        return Range.total([work.range(measure) for work in works])

    def tokens(side: str) -> Range:
        exact = total(lambda _, usage: getattr(usage, side))
        return Range(low=round(exact.low), high=round(exact.high))

    for (_, most, unseen, worst, _), _, times in works:
        for call, share in [*most.items(), *((call, unseen / len(worst)) for call in worst)]:
            load[call.model]["requests"] += times * share
            load[call.model]["tokens"] += times * share * (call.read + call.max_tokens)
    cost = batch_cost = None
    if prices:
        cost = live = total(partial(prices.cost, batch=False))
        batch_cost = total(partial(prices.cost, batch=True))
        if prices.batch:
            cost = Range(low=batch_cost.low, high=(live if prices.may_go_live else batch_cost).high)
    return Estimate(
        name=name,
        calls=calls,
        input_tokens=tokens("input_tokens"),
        output_tokens=tokens("output_tokens"),
        cost_usd=cost,
        batch_cost_usd=batch_cost,
    )


def sum_of(name: str, parts: Sequence[Estimate]) -> Estimate:
    costs = [part.cost_usd for part in parts if part.cost_usd]
    batch_costs = [part.batch_cost_usd for part in parts if part.batch_cost_usd]
    return Estimate(
        name=name,
        calls=sum(part.calls for part in parts),
        input_tokens=Range.total([part.input_tokens for part in parts]),
        output_tokens=Range.total([part.output_tokens for part in parts]),
        cost_usd=Range.total(costs) if len(costs) == len(parts) else None,
        batch_cost_usd=Range.total(batch_costs) if len(batch_costs) == len(parts) else None,
        likely=sum_likely([part.likely for part in parts]),
    )


def sum_likely(parts: Sequence[Likely | None]) -> Likely | None:
    known = [part for part in parts if part]
    if len(known) < len(parts):
        return None
    totals: dict[str, Any] = {"jobs": {job: n for part in known for job, n in part.jobs.items()}}
    for name in Likely.model_fields.keys() - totals.keys():
        figures = [getattr(part, name) for part in known]
        totals[name] = None if None in figures else sum(figures)
    return Likely(**totals)


def worst_case(estimate: Estimate) -> dict[str, float]:
    """The most that it could take of each unit of a budget."""
    return {
        "usd": estimate.cost_usd.high if estimate.cost_usd else 0,
        "tokens": estimate.input_tokens.high + estimate.output_tokens.high,
        "calls": estimate.calls,
    }
