"""Words comparisons as sentences, which every format of a report shares."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from runband.models.base import Draws
from runband.models.metrics import MetricComparison, Requirement
from runband.models.report import Comparison, Detectable, JobComparison, Report
from runband.report.formatting import (
    MEAN_SCORE,
    dollars,
    duration,
    format_p,
    is_range,
    join_names,
    percent,
    points,
    span,
)

if TYPE_CHECKING:  # printing a stored report needs no numpy
    from runband.stats.paired import Decision, Pair

Finding = Comparison | MetricComparison

FAR_BANDS = 3
"""A difference of this many bands is far outside the band."""

DRAW_NOTES: dict[Draws | None, str] = {
    "single": "With one seed, this is about that one draw of examples, and another may differ.",
    "same": "This is about the examples that both jobs drew.",
}


def explain_decision(
    pair: "Pair", decision: "Decision", detectable: Detectable | None, comparisons: int, test: str
) -> str:
    """Says which of a verdict's conditions hold, and what a larger job could detect."""
    if not pair.items:
        return f"No item has been scored for both sides{pair.unscored_part}."
    sentences = [_conditions(pair, decision, comparisons, test)]
    if decision.measured:
        return sentences[0]
    if decision.significant and pair.outside_band:
        sentences.append(
            "Yet the verdict does not survive counting the winner's excluded errors as wrong and "
            "the loser's as correct."
        )
    elif pair.varies_by_draw:
        sentences.append("Each run draws its own examples, so more items alone may not be enough.")
    elif detectable:
        size = points(detectable.difference)
        sentences.append(f"A job of {detectable.items:,} items could detect about {size} points.")
    if decision.errors_may_hide_worse:
        sentences.append("Errors may hide that it is worse.")
    return " ".join(sentences)


def _conditions(pair: "Pair", decision: "Decision", comparisons: int, test: str) -> str:
    adjusted = f", adjusted for {comparisons} comparisons" if comparisons > 1 else ""
    finding = "finds" if decision.significant else "does not find"
    shown = format_p(decision.p_value)
    p_value = f"(p < {shown[1:]}{adjusted})" if shown[0] == "<" else f"(p = {shown}{adjusted})"
    if pair.band is None:
        why = "With one run there is" if pair.is_by_run else "A figure over all runs has"
        return f"{why} no band, so the {test} alone decides: it {finding} a difference {p_value}."
    side = "outside" if pair.outside_band else "within"
    conjunction = "and" if pair.outside_band == decision.significant else "but"
    return (
        f"The difference is {side} the {points(pair.band)}-point band, "
        f"{conjunction} the {test} {finding} it {p_value}."
    )


class Statement(NamedTuple):
    """A comparison on one metric, in words."""

    comparison: Comparison
    metric: str
    found: Finding
    """The comparison itself, for the metric that its verdict goes by."""
    sentence: str
    task: str | None = None
    """For a cell of a suite's table, and not its mean."""

    @property
    def is_main(self) -> bool:
        """Whether it is on the metric that the comparison's verdict goes by."""
        return self.found is self.comparison

    @property
    def names_metric(self) -> bool:
        return _names_metric(self.comparison, self.metric)


def in_task(task: str | None, sentence: str) -> str:
    """A whole sentence, after the task that it is about, if any."""
    return f"In task {task}: {sentence}" if task else sentence


def task_prefix(task: str | None) -> str:
    """Opens a sentence that goes on with a variant's name."""
    return "" if task is None else f"In task {task}, "


def task_names(names: Sequence[str]) -> str:
    return f"task{'s' * (len(names) > 1)} {join_names(names)}"


def by_task(warnings: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """The tasks' warnings, each once, after the tasks that it is about."""
    tasks = defaultdict(list)
    for task, own in warnings.items():
        for warning in dict.fromkeys(own):
            tasks[warning].append(task)
    for warning, names in tasks.items():
        which = "every task" if len(names) == len(warnings) > 1 else task_names(names)
        yield f"In {which}: {warning}"


def task_not_compared(task: str, why: str) -> str:
    return f"Task {task} is not compared, and in no mean. {why}".rstrip()


def worse_on_others(comparison: Comparison | None) -> list[MetricComparison]:
    """The metrics on which it is worse, besides the one that its verdict goes by."""
    if comparison is None:
        return []
    return [m for m in comparison.metrics if m.name != comparison.metric and m.verdict == "worse"]


def report_statements(report: Report) -> list[Statement]:
    """A suite's means come first. They name the baseline only if the job has several."""
    several = len({each.baseline for each in report.comparisons}) > 1
    statements = []
    for task, each, metric, found in _findings(report):
        preposition = "against" if found.verdict == "unmeasured" else "than"
        against = f" {preposition} {each.baseline}" if several else ""
        sentence = _place(report, task) + _verdict(each, metric, found, against)
        statements.append(Statement(each, metric, found, sentence, task))
    return statements


def comparison_statements(jobs: JobComparison) -> list[Statement]:
    totals = {None: jobs.items_total} | {task.name: task.items_total for task in jobs.tasks}
    statements = []
    for task, each, metric, found in _findings(jobs):
        against = _in_new_job(found, totals[task])
        sentence = _place(jobs, task) + _verdict(each, metric, found, against)
        statements.append(Statement(each, metric, found, sentence, task))
    return statements


def requirement_sentence(variant: str, requirement: Requirement) -> str:
    name, value = requirement.name, requirement.value
    shown = {"seconds_p95": duration, "cost_per_correct_usd": dollars}.get(name, percent)
    bounds = ("at least", requirement.min), ("at most", requirement.max)
    limits = " and ".join(f"{side} {shown(bound)}" for side, bound in bounds if bound is not None)
    figure = shown(value)
    if not requirement.met and figure in (shown(requirement.min), shown(requirement.max)):
        figure = f"{figure} ({value:.6g} before rounding)" if value is not None else figure
    if requirement.met is None:
        cause = "it is not known" if value is None else f"it is {figure} only without its errors"
        return (
            f"{variant} is not shown to meet a requirement: {name} must be {limits}, and {cause}."
        )
    fact = "it got nothing right" if value is None else f"it is {figure}"
    verb = "meets" if requirement.met else "misses"
    return f"{variant} {verb} a requirement: {name} must be {limits}, and {fact}."


def _findings(
    whole: Report | JobComparison,
) -> Iterator[tuple[str | None, Comparison, str, Finding]]:
    """Each comparison on each of its metrics, with its task if it has one."""
    parts: list[tuple[str | None, Sequence[Comparison]]] = [(None, whole.comparisons)]
    for task, comparisons in parts + [(each.name, each.comparisons) for each in whole.tasks]:
        for each in comparisons:
            yield task, each, each.metric, each
            yield from ((task, each, m.name, m) for m in each.metrics if m.name != each.metric)


def _place(whole: Report | JobComparison, task: str | None) -> str:
    return "On the mean over tasks, " if whole.tasks and task is None else task_prefix(task)


def _names_metric(comparison: Comparison, metric: str) -> bool:
    return metric != MEAN_SCORE and (metric != "accuracy" or len(comparison.metrics) > 1)


def _in_new_job(found: Finding, total: int | None) -> str:
    judged = found.items_judged
    is_partial = judged and total and judged < total
    return " in the new job" + (f", on {judged:,} of its {total:,} items" if is_partial else "")


def _verdict(comparison: Comparison, metric: str, found: Finding, against: str) -> str:
    is_plain = not _names_metric(comparison, metric)
    opening = (
        f"{comparison.variant} is {found.verdict}{'' if is_plain else f' on {metric}'}{against}"
    )
    if found.difference is None:
        return f"{opening}. {found.reason}"
    opening += f": {points(found.difference, signed=True)} points"
    if is_range(found.difference_bounds):
        bounds = span(found.difference_bounds, signed=True)
        opening += f" on the trials that both scored ({bounds} on all, depending on the errors)"
    scope = f" {DRAW_NOTES[comparison.draws]}" if comparison.draws in DRAW_NOTES else ""
    tokens = _token_clause(comparison) if found is comparison else ""
    if found.verdict == "unmeasured":
        as_good = " It is as good, within the margin." if found.within_margin else ""
        return f"{opening}{tokens}. {found.reason}{as_good}{scope}"
    if found.band is None:
        why = "it" if metric.startswith(("pass@", "pass^")) else "one run"
        evidence = f"by the paired test alone, as {why} has no band"
    else:
        far = "far " if abs(found.difference) >= FAR_BANDS * found.band > 0 else ""
        evidence = f"{far}outside the {points(found.band)}-point band"
    return f"{opening}, {evidence}{tokens}.{scope}"


def _token_clause(comparison: Comparison) -> str:
    tokens, per_correct = comparison.token_ratio, comparison.tokens_per_correct_ratio
    if tokens is None:
        return ""
    clause = f"; {_times(tokens)} the tokens"
    if (
        per_correct is None
        or comparison.metric != "accuracy"
        or is_range(comparison.difference_bounds)
    ):
        return clause
    change = round((per_correct - 1) * 100)
    if change >= 100 or change == -100:
        return f"{clause}, and {_times(per_correct)} as many per correct answer"
    if change:
        direction = "more" if change > 0 else "fewer"
        return f"{clause}, and {abs(change)}% {direction} per correct answer"
    return f"{clause}, and about as many per correct answer"


def _times(multiple: float) -> str:
    return f"{multiple:,.1f}x" if multiple >= 0.95 else f"{multiple:.2g}x"
