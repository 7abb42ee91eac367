"""Whether a scheduled job has regressed, and why."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from runband.errors import InputError
from runband.models.report import Report
from runband.models.schedule import Contrast, Finding, TaskFinding, VariantFinding
from runband.models.summary import Summary, VariantSummary
from runband.regression import wording
from runband.regression.changes import Changes, FlipLocation
from runband.regression.comparing import Compared, parts_by_task
from runband.regression.contrasts import all_changes, contrasts_of, mean_contrasts
from runband.regression.doubts import comparison_doubts, limit_doubts, lower_new_items
from runband.regression.health import RunResult
from runband.report.formatting import dollars, join_names, percent
from runband.report.gate import MAX_ERROR_RATE, requirement_checks, too_many_errors
from runband.report.sentences import in_task, requirement_sentence
from runband.spec.metrics import is_built_in
from runband.stats.paired import TOLERANCE
from runband.store import jobs, summaries
from runband.store.baseline_items import Joining
from runband.store.database import Connection
from runband.store.jobs import JobRow
from runband.store.schedule_runs import Verdict
from runband.store.schedules import ScheduleRow

Flips = dict[str, list[FlipLocation]]
"""By variant."""


class StoredTask(BaseModel):
    job: int
    baseline: int
    flips: Flips


class StoredFinding(BaseModel):
    finding: Finding
    baseline: int
    """The pinned job's key, or 0 if there was none."""
    flips: Flips
    tasks: dict[str, StoredTask] = {}
    """Those of a suite's that were compared."""


class _Part:
    """One task of a suite, or all of any other job."""

    def __init__(self, task: str | None, job: JobRow, report: Report, summary: Summary) -> None:
        """The report and the summary are the whole job's."""
        for own in (each for each in report.tasks if each.name == task):
            sizes = report.job.model_copy(update={"items_finished": own.items_finished})
            report = report.model_copy(update={"job": sizes, "variants": own.variants, "tasks": []})
        self.task, self.job, self.summary = task, job, summary.tasks[task] if task else summary
        self.lost = too_many_errors(report)
        # One failing judge must not hide what the other checks show.
        self.is_unreliable = bool(self.lost) and not _has_reliable_check(report)
        required = [] if self.is_unreliable else requirement_checks(report)
        self.missed = [each for each in required if each.requirement.met is False]
        self._untold = [each.sentence for each in required if each.requirement.met is None]
        self.changes: Changes | None = None
        self.contrasts: dict[str, Contrast] = {}
        self._doubts: list[str] = []

    def take(self, connection: Connection, compared: Compared) -> None:
        if changes := compared.changes.get(self.task):
            self.changes, self.contrasts = changes, contrasts_of(connection, changes, self.summary)
            self._doubts = [*comparison_doubts(changes, compared.comparison.new)]
        elif refusal := compared.comparison.tasks_left_out.get(self.task or ""):
            self._doubts = [_refused(refusal)]

    def doubts(self, others: Sequence[str] = ()) -> list[str]:
        return [*filter(None, [self.lost]), *self._doubts, *others, *self._untold]

    def unmet(self, variant: str) -> list[str]:
        missed = (each.requirement for each in self.missed if each.variant == variant)
        return [requirement_sentence("It", each) for each in missed]

    def flips(self) -> Flips:
        return {name: self.changes.flips(name) for name in self.contrasts} if self.changes else {}


def detect_regression(
    connection: Connection, schedule: ScheduleRow, job: JobRow, report: Report, summary: Summary
) -> RunResult:
    """Compare a job that is about to succeed with its schedule's baseline, in a snapshot."""
    parts = [_Part(*each, report, summary) for each in parts_by_task(connection, job).items()]
    lost = [in_task(each.task, each.lost) for each in parts if each.lost]
    if len(unreliable := [each.task for each in parts if each.is_unreliable]) == len(parts):
        return RunResult(lost[0])
    pinned = None if schedule.baseline is None else jobs.get(connection, schedule.baseline)
    compared, refusals = None, []
    try:
        compared = pinned and Compared(connection, schedule, pinned, job, unreliable)
    except InputError as error:
        refusals = [str(error)]
    if compared:
        for part in parts:
            part.take(connection, compared)

    limits = {
        v.name: [] if unreliable else [*_missed_limits(schedule, v)] for v in summary.variants
    }
    own_doubts = [*map(_refused, refusals), *limit_doubts(schedule, summary)]
    if job.is_suite:
        tasks = [_task_finding(part) for part in parts]
        by_task = {part.task: part.contrasts for part in parts}
        contrasts = mean_contrasts(compared.comparison, by_task) if compared else {}
        others = {name: [*_fallen_tasks(name, tasks), *found] for name, found in limits.items()}
        doubts = [in_task(p.task, d) for p in parts for d in p.doubts()] + own_doubts
    else:
        tasks, contrasts, doubts = [], parts[0].contrasts, parts[0].doubts(own_doubts)
        others = {name: [*found, *parts[0].unmet(name)] for name, found in limits.items()}
    variants = [
        _variant(each, contrasts.get(each.name), others[each.name], is_mean=job.is_suite)
        for each in summary.variants
    ]
    any_regressed = any(each.regressed for each in variants)
    problem = None if any_regressed else next(iter(doubts), None)
    if not (pinned or any_regressed):
        return RunResult(problem, details=["This run is the schedule's baseline."])

    is_good = not (problem or any_regressed)
    changed = [(part, part.changes) for part in parts if part.changes]
    joining = [Joining(p.job.key, p.task, c.joinable()) for p, c in changed if is_good]
    old = summaries.entry(connection, pinned.key).summary if pinned else summary
    names = [each.name for each in summary.variants]
    finding = Finding(
        schedule=schedule.name,
        job_id=job.id,
        baseline_job_id=pinned.id if pinned else "",
        regressed=None if problem else any_regressed,
        reason=problem,
        items_judged=sum(c.items_judged for _, c in changed) if pinned else None,
        items_total=job.item_count,
        items_joined=sum(len(each.positions) for each in joining),
        variants_dropped=[each.name for each in old.variants if each.name not in names],
        tasks_added=[name for name in summary.tasks if name not in old.tasks],
        tasks_dropped=[name for name in old.tasks if name not in summary.tasks],
        changes=all_changes(each for part in parts for each in part.contrasts.values()),
        variants=variants,
        tasks=tasks,
        warnings=compared.comparison.warnings if compared else refusals,
    )
    lower = [in_task(p.task, text) for p, c in changed for text in lower_new_items(c)]
    if is_good:
        finding.warning = " ".join([*lower[:1], *wording.other_tasks(finding)]) or None
    every = [*contrasts.values(), *(each for part in parts for each in part.contrasts.values())]
    missed = (each.requirement.name for part in parts for each in part.missed)
    return RunResult(
        problem=problem,
        regressed=finding.regressed,
        verdicts=[*_verdicts(job.name, finding)],
        details=[*wording.explanation(finding), *(lost if any_regressed else [])],
        finding=_stored(finding, pinned, parts).model_dump_json(),
        warning=finding.warning,
        items_judged=finding.items_judged,
        joining=joining,
        worse_on=list(dict.fromkeys(name for each in every for name in each.worse_on)),
        requirements_missed=list(dict.fromkeys(missed)),
        tasks_regressed=[each.name for each in tasks if each.regressed],
    )


def _refused(why: str) -> str:
    return f"{why} Or pin this run as the baseline."


def _has_reliable_check(report: Report) -> bool:
    most = MAX_ERROR_RATE * report.job.items_finished * len(report.job.seeds)
    checks = (m for each in report.variants for m in each.metrics if not is_built_in(m.name))
    return any(each.value is not None and each.errors <= most for each in checks)


def _task_finding(part: _Part) -> TaskFinding:
    changes, own = part.changes, part.summary.variants
    variants = [_variant(v, part.contrasts.get(v.name), part.unmet(v.name)) for v in own]
    regressed = any(each.regressed for each in variants)
    reason = None if regressed else next(iter(part.doubts()), None)
    return TaskFinding(
        name=part.task or "",
        job_id=part.job.id,
        baseline_job_id=changes.baseline.pinned.id if changes else None,
        regressed=regressed or (False if changes and not reason else None),
        reason=reason,
        items_judged=changes.items_judged if changes else 0,
        items_total=part.job.item_count,
        variants=variants,
    )


def _fallen_tasks(variant: str, tasks: Sequence[TaskFinding]) -> Iterator[str]:
    fallen = [t.name for t in tasks for v in t.variants if v.variant == variant and v.regressed]
    if fallen:
        yield f"It has regressed on {join_names(fallen)}."


def _variant(
    variant: VariantSummary, contrast: Contrast | None, others: Sequence[str], is_mean: bool = False
) -> VariantFinding:
    """`others` are its reasons besides the contrast."""
    reasons, compared = [], False
    if contrast:
        whole, subject = contrast.comparison, "Its mean over tasks" if is_mean else "It"
        found = {m.name: m for m in whole.metrics if m.name not in contrast.metrics_unwatched}
        reasons = [wording.worse(subject, whole, found[name]) for name in contrast.worse_on]
        unclear = (m.difference is None or m.errors_may_hide_worse for m in found.values())
        compared = is_mean or (bool(found) and not any(unclear))
    reasons += others
    return VariantFinding(
        variant=variant.name,
        model=variant.model,
        regressed=True if reasons else False if compared else None,
        reasons=reasons,
        against_baseline=contrast,
    )


def _verdicts(evaluation: str, finding: Finding) -> Iterator[Verdict]:
    tasks = ((each.name, each.variants) for each in finding.tasks)
    for task, variants in ((None, finding.variants), *tasks):
        for each in variants:
            if each.regressed is not None:
                yield Verdict(evaluation, each.variant, each.model, each.regressed, task)


def _stored(finding: Finding, pinned: JobRow | None, parts: Sequence[_Part]) -> StoredFinding:
    tasks = {
        p.task: StoredTask(job=p.job.key, baseline=p.changes.baseline.pinned.key, flips=p.flips())
        for p in parts
        if p.task and p.changes
    }
    flips = {} if finding.tasks else parts[0].flips()
    baseline = pinned.key if pinned else 0
    return StoredFinding(finding=finding, baseline=baseline, flips=flips, tasks=tasks)


def _missed_limits(schedule: ScheduleRow, variant: VariantSummary) -> Iterator[str]:
    if variant.accuracy is None:  # which `limit_doubts` reports
        return
    floor, ceiling = schedule.min_accuracy, schedule.max_cost_per_correct_usd
    most = variant.accuracy_bounds[1] if variant.accuracy_bounds else 1
    if floor is not None and most < floor - TOLERANCE:
        yield f"Its accuracy of {percent(variant.accuracy)} is under the floor of {percent(floor)}."
    if ceiling is None or not variant.cost_usd:
        return
    if (cost := variant.cost_per_correct_usd) is None:
        yield f"It cost {dollars(variant.cost_usd)}, and got nothing right."
    elif cost > ceiling * (1 + TOLERANCE):
        yield f"A correct answer costs {dollars(cost)}, over the limit of {dollars(ceiling)}."
