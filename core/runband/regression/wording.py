"""What a run found, in plain sentences."""

import re
from collections.abc import Iterable, Iterator

from runband.models.metrics import MetricComparison
from runband.models.report import SharedComparison
from runband.models.schedule import Change, Contrast, Finding, VariantFinding
from runband.report.formatting import amount, count, format_p, join_names, percent, points, span
from runband.report.sentences import DRAW_NOTES, in_task

_NOT_COMPARED = "It was not compared, and is not watched until a job that has it is pinned."
_CAUSES = {
    "wrong": "wrong answers",
    "no_answer": "unread answers",
    "truncated": "cut-offs",
    "error": "errors",
}
_CHANGES: dict[Change, str] = {
    "dataset": "the dataset",
    "answer": "how answers are read",
    "checks": "the checks",
    "prompt": "the prompt or its settings",
    "model": "the model",
    "model_version": "the provider's model version",
}
_ADVICE_TO_PIN = re.compile(r" (If [^.]*, pin this run|Or pin this run|Pin a good run)[^.]*\.$")


def without_advice(reason: str | None) -> str | None:
    """Why a run was not judged, without the advice to pin, once someone has followed it."""
    return reason and _ADVICE_TO_PIN.sub("", reason)


def on_metric(comparison: SharedComparison, metric: str) -> str:
    """Names the metric, as " on helpful"; empty where there is only accuracy."""
    return "" if metric == "accuracy" and len(comparison.metrics) <= 1 else f" on {metric}"


def worse(subject: str, comparison: SharedComparison, found: MetricComparison) -> str:
    return (
        f"{subject} is {points(-(found.difference or 0))} points below the baseline"
        f"{on_metric(comparison, found.name)} (95% interval {span(found.interval, signed=True)}, "
        f"p {format_p(found.p_value)})."
    )


def explanation(finding: Finding) -> list[str]:
    """The variants that regressed; or all of them, if none did."""
    lines = [finding.reason] if finding.reason else []
    for each in finding.variants:
        if each.regressed or not finding.regressed:
            lines.append(_line(each, is_mean=bool(finding.tasks)))
    for task in finding.tasks:
        fallen = (_line(each) for each in task.variants if each.regressed)
        doubt = [task.reason] if finding.regressed and task.reason else []
        lines += [in_task(task.name, line) for line in (*fallen, *doubt)]
    lines += coverage(finding)
    if finding.changes:
        changed = ", ".join(_CHANGES[change] for change in finding.changes)
        lines.append(f"Changed since the baseline: {changed}.")
    return lines


def _line(found: VariantFinding, is_mean: bool = False) -> str:
    sentences = list(found.reasons)
    if (contrast := found.against_baseline) and (about := list(_about(contrast))):
        sentences += ["Over all tasks:", *about] if is_mean else about
    unknown = "" if found.regressed is False else _NOT_COMPARED
    return f"{found.variant}: {' '.join(sentences) or unknown}".rstrip()


def judged_items(judged: int | None, total: int | None) -> str:
    """How much of a run a result is about, as " on 12 of 62 items"; empty if that is not known."""
    if judged is None or total is None:
        return ""
    return (
        f" on {count(total, 'item')}" if judged == total else f" on {judged:,} of {total:,} items"
    )


def coverage(finding: Finding) -> Iterator[str]:
    """What the result does not cover, and what the next one will."""
    if not finding.baseline_job_id:
        yield "The schedule has no baseline yet, and a run that breaks a limit does not become one."
    elif finding.items_judged != finding.items_total:
        yield f"The run was judged{judged_items(finding.items_judged, finding.items_total)}."
    contrasts = [each.against_baseline for each in finding.variants if each.against_baseline]
    if contrasts and (changed := contrasts[0].comparison.items_changed):
        yield f"Not compared, as their input or target has changed: {count(changed, 'item')}."
    if contrasts and (missing := contrasts[0].comparison.items_only_old):
        yield f"The run lacks {count(missing, 'item')} of the baseline."
    if finding.variants_dropped:
        yield f"The run lacks {join_names(finding.variants_dropped)}, which the baseline has."
    for name, variants in [(t.name, t.variants) for t in finding.tasks] or [("", finding.variants)]:
        yield from (in_task(name, each) for each in _other_metrics(variants))
    yield from [finding.warning] if finding.warning else other_tasks(finding)
    if finding.items_joined:
        yield f"The baseline takes {count(finding.items_joined, 'item')} from this run."


def other_tasks(finding: Finding) -> Iterator[str]:
    if finding.tasks_added:
        added = join_names(finding.tasks_added)
        yield f"Tasks added, and not watched until a job that has them is pinned: {added}."
    if finding.tasks_dropped:
        yield f"Tasks dropped, which the baseline has: {join_names(finding.tasks_dropped)}."


def _other_metrics(variants: Iterable[VariantFinding]) -> Iterator[str]:
    contrasts = [each.against_baseline for each in variants if each.against_baseline]
    if lacking := _distinct(each.metrics_lacking for each in contrasts):
        yield f"The run has no scores on {join_names(lacking)}, which the baseline has."
    if unwatched := _distinct(each.metrics_unwatched for each in contrasts):
        yield f"Not watched until a job with the same checks is pinned: {join_names(unwatched)}."


def _distinct(groups: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(name for group in groups for name in group))


def _figures(contrast: Contrast) -> Iterator[str]:
    """On the metrics that have regressed; or on all that are watched, if none has."""
    whole = contrast.comparison
    stored: dict[str, SharedComparison | MetricComparison] = {m.name: m for m in whole.metrics}
    stored = stored or {whole.metric: whole}  # a finding of release 0.1.0 lists no metrics
    watched = {n: each for n, each in stored.items() if n not in contrast.metrics_unwatched}
    worse_on = [name for name, each in watched.items() if each.verdict == "worse"]
    for name, found in {} if worse_on else watched.items():
        bounds = f"95% interval {span(found.interval, signed=True)}"
        change = f"{points(found.difference, signed=True)} points{on_metric(whole, name)}"
        yield f"{change}: {found.verdict} ({bounds})."
    if "accuracy" in worse_on:
        causes = [
            f"{points(rise, signed=True)} {_CAUSES[cause]}"
            for cause, rise in sorted(contrast.causes, key=lambda cause: -cause[1])
            if abs(rise) > 1e-12
        ]
        yield f"The drop{on_metric(whole, 'accuracy')}, in points: {', '.join(causes)}."
    scores = {"accuracy": contrast.new_items_accuracy, **contrast.new_items_scores}
    for name in worse_on or watched.keys() & {contrast.metric}:
        found, on = watched[name], on_metric(whole, name)
        shared = count(found.items_judged or whole.items_shared, "shared item")
        yield f"Of {shared}, {found.lost:,} fell and {found.gained:,} rose{on}."
        if scores.get(name) is not None:
            yield f"On the items that the baseline lacks, it scores {percent(scores[name])}{on}."


def _about(contrast: Contrast) -> Iterator[str]:
    found = contrast.comparison
    yield from _figures(contrast)
    if found.draws in DRAW_NOTES:
        yield DRAW_NOTES[found.draws]
    old, new = contrast.old_tokens, contrast.new_tokens
    if None not in (old.input, old.output, new.input, new.output):
        yield (
            f"Tokens per trial: {amount(old.input, 1)} to {amount(new.input, 1)} in, "
            f"{amount(old.output, 1)} to {amount(new.output, 1)} out."
        )
    before, after = ", ".join(contrast.old_model_versions), ", ".join(contrast.new_model_versions)
    if "model_version" in contrast.changes:
        yield f"The model version went from {before} to {after}."
    elif before and after:
        yield f"The model version is still {after}."
