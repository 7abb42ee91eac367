"""An evaluation's row on the overview: its latest verdict, its trend and what a run spent."""

from datetime import datetime
from typing import NamedTuple

from markupsafe import Markup

from runband.models.summary import Summary, VariantSummary
from runband.regression.history import Standing
from runband.regression.wording import judged_items
from runband.report.formatting import join_names, points
from runband.report.labels import VariantLabels
from runband.spec.cron import in_zone
from runband.spec.metrics import ACCURACY
from runband.store.summaries import HistoryEntry
from runband_service.web.standing import figure_of, highest
from runband_service.web.timeline import Timeline

BASELINE = "baseline", "pinned", "Later runs are compared with this one"

Wording = tuple[str, str, str]
"""A verdict as a word, its CSS class and a sentence."""


class EvaluationStatus(NamedTuple):
    """A row of the overview: the job and variant that regressed, or else the last and best."""

    job: Summary
    finished_at: datetime | None
    variant: VariantSummary
    verdict: str
    css_class: str
    description: str
    trend: Markup | None
    """None if its runs are untracked, and so have no history."""
    cost_usd: float | None
    """Of the variants' own calls, with those from the cache at full price."""


def status_of(
    entries: list[HistoryEntry], entry: HistoryEntry, standing: Standing | None
) -> EvaluationStatus:
    """The row for one of an evaluation's `entries`, and the schedule that ran it."""
    job, variants = entry.summary, entry.summary.variants
    fallen = {each.variant for each in standing.regressions} if standing else set()
    eligible = [each for each in variants if each.name in fallen][:1]
    lead = highest(job, eligible or [v for v in variants if v.meets_requirements])
    wording = _by_schedule(entry, lead, standing) if standing else _by_job(entry, lead)
    verdict, css_class, sentence = wording
    sentence = VariantLabels(each.name for each in variants).apply(sentence)
    line = "worse" if verdict == "regressed" else "c0"
    trend = Timeline(entries, metric=job.metric).trend(lead.name, line) if entries else None
    costs = [each.cost_usd for each in variants if each.cost_usd is not None]
    cost = sum(costs) if len(costs) == len(variants) else None
    zone = standing.schedule.timezone if standing else "UTC"
    finished_at = job.finished_at and in_zone(job.finished_at, zone)
    return EvaluationStatus(job, finished_at, lead, verdict, css_class, sentence, trend, cost)


def _by_schedule(entry: HistoryEntry, lead: VariantSummary, standing: Standing) -> Wording:
    health, judged = standing.health()[0], standing.judged
    if health == "paused":
        return health, "unmeasured", "Its schedule does not run until it is resumed"
    if standing.regressions and judged and judged.job == entry.key:
        tasks = [v.task for v in standing.regressions if v.task and v.variant == lead.name]
        on = f" on {join_names(tasks)}" if tasks else ""
        return "regressed", "worse", f"{lead.name} has regressed{on}"
    if health == "failing":
        return health, "warning", "The newest run could not be judged"
    if health == "late":
        return health, "warning", "A tick is overdue"
    if entry.key == standing.schedule.baseline:
        return BASELINE
    if health == "pending":
        return health, "unmeasured", "No run has been judged against the new baseline"
    if not judged or judged.job != entry.key:  # a later run has another name, or is being retried
        return _by_job(entry, lead)
    on = judged_items(entry.items_judged, entry.items_total)
    return health, "warning" if judged.warning else "better", f"No regression was measured{on}"


def _by_job(entry: HistoryEntry, lead: VariantSummary) -> Wording:
    if entry.is_baseline:
        return BASELINE
    for task, summary in entry.summary.tasks.items():  # a mean can hide a loss
        for each in summary.variants:
            if each.worse_on:
                whole = next(v for v in entry.summary.variants if v.name == each.name)
                if whole.verdict == "better":
                    return "mixed", "warning", f"{each.name} is better overall, and worse on {task}"
                return "worse", "worse", f"{each.name} is worse on {task}"
    variants, metric = entry.summary.variants, entry.summary.metric
    on = "" if metric == ACCURACY and len(lead.metrics) <= 1 else f" on {metric}"
    for verdict in ("better", "worse"):
        for each in (lead, *variants):
            if each.verdict == verdict == "better" and each.worse_on:
                sentence = f"{each.name} is better{on}, and worse on {join_names(each.worse_on)}"
                return "mixed", "warning", sentence
            if each.verdict == verdict:
                return verdict, verdict, f"{each.name} is {verdict}{on}"
    if behind := next((each for each in variants if each.worse_on), None):
        return "worse", "worse", f"{behind.name} is worse on {join_names(behind.worse_on)}"
    for task, summary in entry.summary.tasks.items():
        if ahead := next((each for each in summary.variants if each.verdict == "better"), None):
            return "unmeasured", "unmeasured", f"{ahead.name} is better on {task}, unproven overall"
    if len(variants) > 1:
        return "unmeasured", "unmeasured", f"No difference between the variants was shown{on}"
    width = figure_of(lead, metric).band
    band = "" if width is None else f", with a band of {points(width)} points"
    return "succeeded", "unmeasured", f"One variant{band}"
