"""Lays a plan out as a summary, a table and sentences, for the terminal and the dashboard."""

from collections.abc import Iterator
from typing import NamedTuple

from runband.models.plan import Estimate, Plan, SampleRun
from runband.models.status import Status
from runband.report.formatting import count, dollars, join_names
from runband.report.labels import VariantLabels
from runband.report.tables import TextTable
from runband.spec.metrics import ACCURACY, MACRO_F1, parse_pass_at_k
from runband.stats.power import ASSUMPTION, POWER

FEW_ITEMS = 10
MAX_JOBS_NAMED = 4

Parts = list[tuple[str, Estimate]]


class PlanLayout(NamedTuple):
    summary: str
    table: TextTable
    sentences: list[str]
    tasks: TextTable | None = None
    """A suite's figures again, by task."""


def plan_layout(plan: Plan) -> PlanLayout:
    size = f"{count(plan.items, 'item')}, {count(len(plan.seeds), 'seed')}"
    parts: Parts = [(each.name, each) for each in (*plan.variants, *plan.probes)]
    parts += [(f"judge: {each.name}", each) for each in plan.judges]
    parts += [(plan.embedding.name, plan.embedding)] if plan.embedding else []
    tasks: Parts = [(task.name, task.total or task) for task in plan.tasks]
    total = plan.total or plan
    money = [*_sample(plan.sample), *_likely(total, tasks or parts, plan.sample)]
    money += _batch(total, plan.batch)
    power = _power_of_suite(plan) if tasks else _power(plan.detectable_difference, plan.metric)
    size = f"{count(len(tasks), 'task')}, {size}" if tasks else size
    summary = f"{plan.name}: {size}, {count(plan.trials, 'trial')}"
    labels = VariantLabels(each.name for each in plan.variants)
    return PlanLayout(
        f"{summary}. {labels.note}" if labels.note else summary,
        _table("variant", parts, total).reworded(labels.apply),
        [*map(labels.apply, money), _time(plan.seconds_at_quota), power],
        _table("task", tasks, total) if tasks else None,
    )


def _table(heading: str, parts: Parts, total: Estimate) -> TextTable:
    shown = [*parts, ("in all", total)] if len(parts) > 1 else parts
    header = [heading, "calls", "tokens in", "tokens out", "cost"]
    rows = [(name, *_cells(each)) for name, each in shown]
    if any(each.likely and each.likely.cost_usd is not None for _, each in parts):
        header.append("likely")
        costs = [each.likely.cost_usd if each.likely else None for _, each in shown]
        rows = [(*row, dollars(cost)) for row, cost in zip(rows, costs, strict=True)]
    return TextTable("", tuple(header), rows)


def _cells(estimate: Estimate) -> list[str]:
    cost, ranges = estimate.cost_usd, (estimate.input_tokens, estimate.output_tokens)
    return [
        f"{estimate.calls:,}",
        *(f"{_rounded(tokens.low)} to {_rounded(tokens.high)}" for tokens in ranges),
        f"{dollars(cost.low)} to {dollars(cost.high)}" if cost else "unknown",
    ]


def _sample(run: SampleRun | None) -> Iterator[str]:
    if run:
        spent = "an unknown amount" if run.spent_usd is None else dollars(run.spent_usd)
        calls = f"{count(run.calls, 'call')} and spent {spent}" if run.calls else "no call"
        yield f"The sample, job {run.id} on {count(run.items, 'item')}, made {calls}."
        if run.status != Status.SUCCEEDED:
            why = f" ({run.reason})" if run.reason else ""
            yield f"Its status is {run.status}{why}, so only the trials that it finished count."


def _likely(total: Estimate, parts: Parts, sample: SampleRun | None) -> Iterator[str]:
    if (likely := total.likely) is None:
        missing = [name for name, each in parts if each.likely is None]
        which = f" for {join_names(missing)}" if len(missing) < len(parts) else ""
        yield f"There is no likely figure{which}: " + (
            "the sample has no whole trial with its token counts."
            if sample
            else "no recent job of the same kind has token counts. To get one from a few real "
            "calls, run 'runband plan' with '--sample 20'."
        )
        return
    tokens = f"{_rounded(likely.input_tokens)} tokens in and {_rounded(likely.output_tokens)} out"
    jobs = join_names([f"job {job} ({count(size, 'item')})" for job, size in likely.jobs.items()])
    if len(likely.jobs) > MAX_JOBS_NAMED:
        jobs = f"{len(likely.jobs)} jobs ({count(sum(likely.jobs.values()), 'item')})"
    if likely.cost_usd is not None and total.cost_usd:
        yield (
            f"It will likely cost about {dollars(likely.cost_usd)}, for {tokens}, going by {jobs}. "
            f"The ceiling is {dollars(total.cost_usd.high)}."
        )
    elif likely.input_tokens:
        yield f"It will likely take about {tokens}, going by {jobs}."
    if likely.input_tokens and min(likely.jobs.values()) < FEW_ITEMS:
        yield "So few items give only a rough figure where the lengths of replies vary."


def _batch(total: Estimate, is_batch: bool) -> Iterator[str]:
    cost, batched = total.cost_usd, total.batch_cost_usd
    if not (cost and batched):
        return
    if is_batch and cost.high > batched.high:
        yield "These are batch prices, but the ceiling is for live calls, as after the deadline."
    elif is_batch:
        yield "These are batch prices, for each model that has a batch API."
    elif batched.high < cost.high:
        likely = total.likely.batch_cost_usd if total.likely else None
        about = "" if likely is None else f", likely about {dollars(likely)}"
        yield (
            f"With 'batch: true', if the provider has a batch API, it costs {dollars(batched.low)} "
            f"to {dollars(batched.high)}{about}."
        )


def _rounded(number: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= size:
            return f"{number / size:,.{1 if number < 10 * size else 0}f}{suffix}"
    return f"{number:.0f}"


def _time(seconds: float | None) -> str:
    if seconds is None:
        return "No rpm or tpm is configured, so the time is not known."
    unit, size = (
        ("hours", 3600) if seconds > 7200 else ("minutes", 60) if seconds > 120 else ("seconds", 1)
    )
    return f"At the configured quota it takes about {seconds / size:,.0f} {unit}."


def _power_of_suite(plan: Plan) -> str:
    if small := [task.name for task in plan.tasks if task.detectable_difference is None]:
        return f"There are too few distinct items to measure any difference in {join_names(small)}."
    points = [(each.detectable_difference or 0) * 100 for each in (plan, *plan.tasks)]
    span = " to ".join(dict.fromkeys(f"{each:.1f}" for each in (min(points[1:]), max(points[1:]))))
    graded = " Scores other than accuracy may vary more, or less." * (plan.metric != ACCURACY)
    return (
        f"It can detect a difference of about {points[0]:.1f} points in the mean over tasks, and "
        f"of {span} in one task, {POWER:.0%} of the time, if {ASSUMPTION}.{graded}"
    )


def _power(difference: float | None, metric: str) -> str:
    if difference is None:
        return "These are too few distinct items to measure any difference."
    size = f"of about {difference * 100:.1f} points {POWER:.0%} of the time"
    if metric == ACCURACY:
        return f"It can detect a difference {size}, if {ASSUMPTION}."
    if metric == MACRO_F1 or parse_pass_at_k(metric):
        return (
            f"It can detect a difference in accuracy {size}, if {ASSUMPTION}. "
            f"The verdict goes by {metric}, which may take a larger one."
        )
    return (
        f"It can detect a difference in {metric} {size}, if its scores vary as passes and fails "
        f"do when {ASSUMPTION}. Graded scores may vary less, and then a smaller one will show."
    )
