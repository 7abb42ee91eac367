"""The tables that give a suite's details: each task's differences, and its job."""

from collections.abc import Sequence

from runband.models.report import Comparison, Report, TaskComparison, TaskReport
from runband.report.formatting import UNKNOWN, amount
from runband.report.tables import MAX_ROWS, TextTable
from runband.report.variant_tables import differences

MAX_CELLS = 2 * MAX_ROWS


def task_differences(
    title: str, tasks: Sequence[TaskReport | TaskComparison], baseline: str | None = None
) -> TextTable:
    """The cells against that baseline, or all. Of many, only those with a verdict."""
    cells: list[tuple[str, Comparison]] = [
        (task.name, each)
        for task in tasks
        for each in task.comparisons
        if baseline in (None, each.baseline)
    ]
    is_one = len({each.variant for _, each in cells}) == 1
    note = "Each p is adjusted over the whole table, and the intervals are not."
    if len(cells) > MAX_CELLS:
        note += f" Of {len(cells):,} cells, these have a verdict. The JSON report has them all."
        cells = [(task, each) for task, each in cells if each.verdict != "unmeasured"]
    table = differences(title, [each for _, each in cells])
    rows = [
        (task if is_one else f"{task}: {each.variant}", *row[1:-1])
        for (task, each), row in zip(cells, table.rows, strict=True)
    ]
    return TextTable(title, ("task", *table.header[1:-1]), rows, f"{table.note} {note}".strip())


def task_jobs(report: Report) -> TextTable:
    is_partial = report.job.items_finished < report.job.items
    rows = [
        (
            task.name,
            task.job_id,
            amount(task.items),
            amount(task.items_finished) if is_partial else UNKNOWN,
        )
        for task in report.tasks
    ]
    note = (
        "A task's job has its items, slices, classes and probes. That job's own verdicts are "
        "adjusted only within the task, so they may differ from these."
    )
    return TextTable("Tasks", ("task", "job", "items", "finished"), rows, note)
