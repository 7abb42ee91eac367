"""A suite's warnings: those about its mean, and those of its tasks, each said once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

from runband.models.report import Report, TaskReport
from runband.report.formatting import MEAN_SCORE, join_names
from runband.report.metric_tables import metric_of
from runband.report.sentences import by_task, task_names


def suite_warnings(
    report: Report, tasks: Sequence[Report], overlaps: Sequence[bool]
) -> Iterator[str]:
    """`tasks` are the tasks' own reports."""
    names = [task.name for task in report.tasks]
    yield from _progress_warnings(report)
    yield from metric_warnings({task.name: task.metric for task in report.tasks})
    if report.metric == MEAN_SCORE and (
        pairwise := [t.name for t in report.tasks if _is_pairwise(t)]
    ):
        where = task_names(pairwise)
        yield f"A baseline has no win rate in {where}, so its mean counts that as 50%."
    yield from overlap_warnings(names, overlaps)
    yield from by_task({name: each.warnings for name, each in zip(names, tasks, strict=True)})


def metric_warnings(metrics: Mapping[str, str]) -> Iterator[str]:
    tasks = defaultdict(list)
    for task, metric in metrics.items():
        tasks[metric].append(task)
    if len(tasks) > 1:
        parts = "; ".join(f"{metric} for {join_names(names)}" for metric, names in tasks.items())
        yield (
            f"The mean is over different metrics: {parts}. Each runs from 0 to 1, but a point of "
            "one need not be worth a point of another."
        )


def overlap_warnings(names: Sequence[str], overlaps: Sequence[bool]) -> Iterator[str]:
    if shared := list(compress(names, overlaps)):
        yield (
            f"The tasks {join_names(shared)} have items or groups in common, so they are not "
            "independent evidence. The mean's test and interval count what they share once."
        )


def _progress_warnings(report: Report) -> Iterator[str]:
    job = report.job
    if job.items_finished < job.items:
        yield (
            f"This report is partial: scores and verdicts rest on the {job.items_finished:,} of "
            f"{job.items:,} items that are finished for every variant and run. Calls, tokens and "
            "cost count everything that was paid for."
        )
    if waiting := [task.name for task in report.tasks if not task.items_finished]:
        yield f"There is no mean yet, since no item is finished in {task_names(waiting)}."
        return
    for index, variant in enumerate(report.variants):
        scores = {task.name: metric_of(task.variants[index], task.metric) for task in report.tasks}
        lacking = [name for name, each in scores.items() if each.value is None and each.errors]
        if lacking and metric_of(variant, report.metric).value is None:
            where = task_names(lacking)
            yield f"{variant.name} has no mean, since errors left it no score in {where}."


def _is_pairwise(task: TaskReport) -> bool:
    found = (each for comparison in task.comparisons for each in comparison.metrics)
    return any(each.name == task.metric and each.wins is not None for each in found)
