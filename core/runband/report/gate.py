"""The CI gate: whether a job's results should block a change."""

from collections.abc import Iterator
from typing import NamedTuple

from runband.models.metrics import MetricComparison, Requirement
from runband.models.report import Comparison, JobComparison, Report, TaskComparison, VariantReport
from runband.report.fail_on import FailOn
from runband.report.formatting import join_names, percent
from runband.report.sentences import (
    comparison_statements,
    in_task,
    report_statements,
    requirement_sentence,
    task_not_compared,
    task_prefix,
)

MAX_ERROR_RATE = 0.05
MIN_OVERLAP = 0.5
"""The share of each job's items that two must have in common, for a pass to say anything."""


class ReportAgainst(Report):
    against: JobComparison
    """The job against a schedule's baseline."""


class GateCheck(NamedTuple):
    """One comparison on one metric."""

    comparison: Comparison | MetricComparison
    name: str
    sentence: str

    def fails(self, fail_on: FailOn) -> bool:
        if fail_on is FailOn.WORSE:
            return self.comparison.verdict == "worse"
        return not self.comparison.within_margin


class RequirementCheck(NamedTuple):
    """One variant against one requirement."""

    variant: str
    requirement: Requirement
    task: str | None = None

    @property
    def sentence(self) -> str:
        return task_prefix(self.task) + requirement_sentence(self.variant, self.requirement)


class Gate(NamedTuple):
    """A job to pass or fail, by comparison with an older job, or else among its own variants."""

    report: Report
    old: Report | None = None
    against: JobComparison | None = None

    def checks(self) -> list[GateCheck]:
        jobs, checks = self.against, []
        for each in comparison_statements(jobs) if jobs else report_statements(self.report):
            whole = each.comparison
            name = f"{whole.variant} against {'the old job' if self.old else whole.baseline}"
            if each.names_metric:
                name += f" on {each.metric}"
            if self.report.tasks:
                name += f" in task {each.task}" if each.task else ", mean over tasks"
            checks.append(GateCheck(each.found, name, each.sentence))
        return checks

    def why_incomplete(self, fail_on: FailOn = FailOn.WORSE) -> str | None:
        """Why the results are too incomplete for their comparisons to pass, or to fail."""
        checks = self.checks()
        reasons = [why_unreliable(each) for each in (self.report, self.old) if each]
        reasons += [each.sentence for each in checks if each.comparison.difference is None]
        if not any(each.fails(fail_on) for each in checks):  # a failure stands on what was seen
            reasons += [each.sentence for each in checks if each.comparison.errors_may_hide_worse]
            reasons += self._gaps_in_tasks() if self.report.tasks else self._gaps()
        return next(filter(None, reasons), None)

    def _gaps(self) -> Iterator[str]:
        return filter(None, [*self._lacking_checks(), self._small_overlap()])

    def _gaps_in_tasks(self) -> Iterator[str]:
        """Otherwise, deleting or renaming a task would be a way to pass it."""
        if self.against is None or self.old is None:
            return
        compared = {task.name: task for task in self.against.tasks}
        lacking = [task.name for task in self.old.tasks if task.name not in compared]
        kept = {task.name for task in self.report.tasks}
        if dropped := [name for name in lacking if name not in kept]:
            yield (
                f"Job {self.report.job.id} has nothing to compare with these tasks of job "
                f"{self.old.job.id}: {join_names(dropped)}. If that is meant, compare with a job "
                "that has the same tasks."
            )
        for name in (name for name in lacking if name in kept):
            yield task_not_compared(name, self.against.tasks_left_out.get(name, ""))
        for name, task in compared.items():
            new, old = (_of_task(each, name) for each in (self.report, self.old))
            gaps = Gate(new, old, JobComparison.model_validate(dict(task)))._gaps()
            yield from (in_task(name, each) for each in gaps)

    def _lacking_checks(self) -> Iterator[str]:
        """Otherwise, deleting a check would be a way to pass it."""
        if self.against is None or self.old is None:
            return
        from runband.spec.metrics import ACCURACY, is_built_in  # slow, and seldom needed

        compared = {(c.variant, m.name) for c in self.against.comparisons for m in c.metrics}
        kept = {each.name for each in self.report.variants}
        for old in (each for each in self.old.variants if each.name in kept):
            scored = [each.name for each in old.metrics if each.value is not None]
            checks = [name for name in scored if name == ACCURACY or not is_built_in(name)]
            if lacking := [name for name in checks if (old.name, name) not in compared]:
                yield (
                    f"Variant '{old.name}' has scores on {join_names(lacking)} in job "
                    f"{self.old.job.id}, and none to compare in job {self.report.job.id}. If that "
                    "is meant, compare with a job that has the same checks."
                )

    def _small_overlap(self) -> str | None:
        if self.against is None or self.old is None:
            return None
        judged = items_judged(self.against)
        larger = max(self.report.job, self.old.job, key=lambda job: job.items_finished)
        if judged >= MIN_OVERLAP * larger.items_finished:
            return None
        return (
            f"Only {judged:,} of the {larger.items_finished:,} items of job {larger.id} could be "
            "compared, which is under half. Run both jobs on the same dataset."
        )

    def as_report(self) -> Report:
        if self.against is None:
            return self.report
        return ReportAgainst(**dict(self.report), against=self.against)


def _of_task(suite: Report, name: str) -> Report:
    task = next(each for each in suite.tasks if each.name == name)
    job = suite.job.model_copy(update={"id": task.job_id, "items_finished": task.items_finished})
    return Report(job=job, variants=task.variants, comparisons=task.comparisons)


def items_judged(jobs: JobComparison | TaskComparison) -> int:
    """The items that every compared variant was judged on, at the least."""
    return min(
        each.items_shared if each.items_judged is None else each.items_judged
        for each in jobs.comparisons
    )


def requirement_checks(report: Report) -> list[RequirementCheck]:
    """A suite's are its tasks'."""
    parts = [(None, report.variants), *((task.name, task.variants) for task in report.tasks)]
    return [
        RequirementCheck(variant.name, requirement, task)
        for task, variants in parts
        for variant in variants
        for requirement in variant.requirements
    ]


def too_many_errors(report: Report) -> str | None:
    """Says so if any one variant lost too many of its trials, or of its scores on one check.

    In a suite, that goes for each task.
    """
    parts = [(task.variants, f" of task {task.name}") for task in report.tasks]
    found = (_too_many_errors(report.job.id, *each) for each in parts or [(report.variants, "")])
    return next(filter(None, found), None)


def _too_many_errors(job_id: str, variants: list[VariantReport], where: str) -> str | None:
    trials = sum(count for _, count in variants[0].outcomes)  # the same for every variant
    losses = [(each.outcomes.error, "trials", each.name) for each in variants]
    losses += [
        (metric.errors, f"scores on {metric.name}", each.name)
        for each in variants
        for metric in each.metrics
    ]
    errors, what, variant = max(losses, key=lambda loss: loss[0])
    if errors <= MAX_ERROR_RATE * trials:
        return None
    return (
        f"Job {job_id} lost {percent(errors / trials)} of its {what} to errors in "
        f"variant '{variant}'{where}, and over {MAX_ERROR_RATE:.0%} is too many to judge it. Retry "
        f"them: runband resume {job_id}"
    )


def why_unreliable(report: Report) -> str | None:
    """Why the job's verdicts cannot be relied on, or None if they can."""
    job = report.job
    if job.status != "succeeded":
        return f"Job {job.id} is {job.status}. {job.reason or ''}".rstrip()
    return too_many_errors(report)
