"""Reads one project's jobs and reports."""

from collections.abc import Mapping, Sequence

from runband.engine.reporting import report_of
from runband.errors import InputError
from runband.jobs import live_status
from runband.limits import PAGE_SIZE
from runband.models.report import JobComparison, Report
from runband.models.status import ACTIVE, ReasonCode, Status
from runband.models.summary import Spending, Summary
from runband.models.views import JobView, Page
from runband.report.charges import with_charges, with_task_charges
from runband.store import charges, job_views, jobs, meters, studies, suites, summaries
from runband.store.database import Connection, Database
from runband.store.jobs import JobRow
from runband.text import excerpt


class JobReader:
    """The half of `JobService` that changes nothing. A job's id may be `last`."""

    def __init__(self, database: Database, project: str, *, fleet: bool) -> None:
        self.database, self.project = database, project
        self.fleet = fleet
        """Whether workers run the served jobs."""

    def find(self, job_id: str) -> JobRow:
        with self.database.reading() as connection:
            return self._find(connection, job_id)

    def find_with_trials(self, job_id: str) -> JobRow:
        """The job, for an operation on its own items. A suite has none, and is refused."""
        with self.database.reading() as connection:
            jobs.refuse_suite(connection, job := self._find(connection, job_id))
        return job

    def job(self, job_id: str) -> JobView:
        with self.database.reading() as connection:
            return job_views.views(connection, [self._find(connection, job_id)])[0]

    def jobs(
        self,
        *,
        name: str | None = None,
        status: Status | str | None = None,
        tag: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        text: str = "",
    ) -> Page[JobView]:
        """A page of jobs, newest first. `name` is exact, and `text` is searched for."""
        before, limit = None if cursor is None else parse_cursor(cursor, 9)[0], limit or PAGE_SIZE
        with self.database.reading() as connection:
            rows = jobs.search(
                connection,
                self.project,
                name=name,
                status=Status(status) if status else None,
                tag=tag,
                before=before,
                limit=limit + 1,
                orphans=live_status.orphans(connection) if status else (),
                text=text,
            )
            live = live_status.LiveStatus(connection, fleet=self.fleet)
            views = job_views.views(connection, [live.of(row) for row in rows[:limit]])
        return Page(data=views, next=str(rows[limit - 1].key) if len(rows) > limit else None)

    def report(self, job_id: str) -> Report:
        """The stored report, or a partial one until the job has finished."""
        seen = self.find(job_id)
        with self.database.snapshot() as connection:
            if stored := jobs.stored_report(connection, seen.key):
                report = Report.model_validate_json(stored)
            else:
                report = report_of(connection, _in_snapshot(connection, seen))
            if suite := seen.suite and jobs.get(connection, seen.suite):
                report.warnings.append(
                    f"This is task '{seen.task}' of suite {suite.id}, taken by itself. Any verdict "
                    "here is not adjusted for the other tasks, as those of the suite's report are."
                )
            # On reading, since a worker that lost its lease may be charged after the job's end.
            charged = [
                charges.by_account(connection, p.key) for p in suites.parts(connection, seen)
            ]
        return (
            with_task_charges(report, charged) if seen.is_suite else with_charges(report, *charged)
        )

    def summaries(self, job_ids: Sequence[str]) -> dict[str, Summary]:
        """The summaries of those of the jobs that have succeeded, by id."""
        with self.database.reading() as connection:
            return summaries.of_jobs(connection, self.project, job_ids)

    def spending(self) -> list[Spending]:
        """What the project has spent, by month and model, the newest month first."""
        with self.database.reading() as connection:
            return meters.by_month(connection, self.project)

    def compare(
        self, old: str, new: str, partners: Mapping[str, str] | None = None
    ) -> JobComparison:
        """`partners` gives, for variants of the new job, those of the old to compare them with."""
        from runband.report.compare import compare_jobs
        from runband.report.suite_compare import compare_suites

        pair = self.find(old), self.find(new)
        with self.database.snapshot() as connection:
            rows = [_in_snapshot(connection, seen) for seen in pair]
            if any(job.is_suite for job in rows):
                sides = (
                    studies.suite(connection, job)
                    if job.is_suite
                    else studies.study(connection, job)
                    for job in rows
                )
                return compare_suites(*sides, partners=partners)
            return compare_jobs(
                *(studies.study(connection, job) for job in rows), partners=partners
            )

    def with_live_status(self, connection: Connection, job: JobRow) -> JobRow:
        return live_status.LiveStatus(connection, fleet=self.fleet).of(job)

    def _find(self, connection: Connection, job_id: str) -> JobRow:
        return self.with_live_status(connection, jobs.find(connection, self.project, job_id))


def _in_snapshot(connection: Connection, seen: JobRow) -> JobRow:
    """The job's row in a snapshot, with the live status that was seen if that still applies."""
    job = jobs.require(jobs.get(connection, seen.key))
    is_live = seen.reason_code in (ReasonCode.ORPHANED, ReasonCode.NO_WORKER)
    is_live |= seen.is_suite and seen.status in ACTIVE  # its reason is its tasks'
    return seen if is_live and job.status in ACTIVE and job.owner == seen.owner else job


def parse_cursor(cursor: str, *digits: int) -> list[int]:
    """A cursor's numbers. `digits` bounds each, so that it fits its column."""
    numbers = cursor.split(".")
    if len(numbers) != len(digits) or not all(
        n.isascii() and n.isdigit() and len(n) <= most
        for n, most in zip(numbers, digits, strict=True)
    ):
        problem = f"{excerpt(cursor)} is not a cursor. Pass a page's 'next' as it is."
        raise InputError(problem, "cursor")
    return [int(number) for number in numbers]
