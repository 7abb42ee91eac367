"""Compares a job with a schedule's baseline. A suite is compared task by task, in one family."""

from collections.abc import Collection
from dataclasses import replace

from runband.models.report import JobComparison
from runband.models.status import Status
from runband.regression.baseline import Baseline
from runband.regression.changes import Changes, TokenCounter
from runband.report.compare import JobPair
from runband.report.suite_compare import SuitePair, compare_suites
from runband.store import studies, suites
from runband.store.database import Connection
from runband.store.jobs import JobRow
from runband.store.schedules import ScheduleRow


class Compared:
    """Leaves out the tasks in `without`. Raises `InputError` if nothing can be compared."""

    comparison: JobComparison
    changes: dict[str | None, Changes]
    """By task, for those that were compared. A job that is no suite is under None."""

    def __init__(
        self,
        connection: Connection,
        schedule: ScheduleRow,
        pinned: JobRow,
        job: JobRow,
        without: Collection[str | None] = (),
    ) -> None:
        if pinned.is_suite != job.is_suite:  # it raises, and says what to compare instead
            read = (studies.suite if j.is_suite else studies.study for j in (pinned, job))
            compare_suites(next(read)(connection, pinned), next(read)(connection, job))
        olds, news = parts_by_task(connection, pinned), parts_by_task(connection, job)
        baselines = {
            task: Baseline(connection, schedule, olds[task], new, task)
            for task, new in news.items()
            if task in olds and task not in without
        }
        sides = {
            task: (TokenCounter(each.study), TokenCounter(studies.study(connection, news[task])))
            for task, each in baselines.items()
        }
        if not job.is_suite:
            pair = JobPair(*(side.study for side in sides[None]))
            self.comparison = pair.compare()
            self.changes = {None: Changes(baselines[None], pair, self.comparison, sides[None])}
            return
        both = []
        for age, (row, parts) in enumerate([(pinned, olds), (job, news)]):
            suite = studies.suite(connection, row, list(parts.values()))
            tasks = [
                task._replace(study=sides[task.name][age].study) if task.name in sides else task
                for task in suite.tasks
                if task.name not in without
            ]
            both.append(replace(suite, tasks=tasks))
        pairs = SuitePair(*both)
        self.comparison = pairs.compare()
        self.changes = {
            each.name: Changes(baselines[each.name], pairs.pairs[each.name], each, sides[each.name])
            for each in self.comparison.tasks
        }


def parts_by_task(connection: Connection, job: JobRow) -> dict[str | None, JobRow]:
    """A suite's tasks by name; or under None, a job that is no suite."""
    if not job.is_suite:
        return {None: job}
    tasks = suites.tasks(connection, job.key)
    if job.status == Status.SUCCEEDED:  # while it is being finished, its last task's row lags
        tasks = [task.with_status(job.status, None) for task in tasks]
    return {task.task: task for task in tasks}
