"""What a job's row cannot say: that its command has died, or that no worker is free for it."""

import time
from functools import cache, partial

from runband.engine.status import reason_of_tasks
from runband.models.status import ACTIVE, Reason, ReasonCode, Status
from runband.settings import Timings
from runband.store import jobs, owners, shards, suites, workers
from runband.store.database import Connection
from runband.store.jobs import JobRow

ORPHANED = Reason(ReasonCode.ORPHANED, "Its process ended before the job did.")
NOT_STARTED = Reason(ReasonCode.NO_WORKER, "No worker has been free to start it yet.")
DEFERRED = Reason(ReasonCode.NO_WORKER, "It starts once every worker of release 0.1.0 has stopped.")


def is_orphan(connection: Connection, job: JobRow) -> bool:
    """Whether the job is active, and the command that ran it is gone.

    The connection must not be a snapshot: a command that ends well changes the row before it goes,
    so the row is read again. This is never stored, since an owner that lost touch may come back.
    """
    if job.served or job.status not in ACTIVE or owners.is_alive(connection, job.owner):
        return False
    now = jobs.get(connection, job.key)
    return (
        now is not None and now.status in ACTIVE and (now.owner, now.served) == (job.owner, False)
    )


def orphans(connection: Connection) -> set[int]:
    """The keys of all such jobs, in every project."""
    return {job.key for job in jobs.active(connection, served=False) if is_orphan(connection, job)}


class LiveStatus:
    """Gives jobs as users should see them. The connection must not be a snapshot.

    It reads the workers once, so that a page of jobs takes no query for each.
    """

    def __init__(self, connection: Connection, *, fleet: bool) -> None:
        self._connection, self._fleet = connection, fleet
        self._serving = cache(partial(workers.serving, connection))
        self._any_outdated = cache(partial(workers.any_outdated, connection))

    def of(self, job: JobRow) -> JobRow:
        if is_orphan(self._connection, job):
            return job.with_status(Status.PAUSED, ORPHANED)
        if job.is_suite and job.status in ACTIVE:
            return job.with_status(job.status, self._what_tasks_wait_for(job))
        return self._with_wait_for_worker(job)

    def _what_tasks_wait_for(self, suite: JobRow) -> Reason | None:
        tasks = suites.tasks(self._connection, suite.key)
        waiting = [
            task
            for task in (self._with_wait_for_worker(t) for t in tasks if t.status in ACTIVE)
            # Once a suite runs, its tasks may well take turns.
            if task.reason and (task.reason != NOT_STARTED.text or suite.status == Status.QUEUED)
        ]
        return reason_of_tasks(waiting) if waiting else None

    def _with_wait_for_worker(self, job: JobRow) -> JobRow:
        if self._fleet and job.served and job.status in ACTIVE and not self._serving(job.queue):
            text = (
                f"No live worker serves the '{job.queue}' queue. "
                f"Start one: runband worker --queues {job.queue}"
            )
            return job.with_status(job.status, Reason(ReasonCode.NO_WORKER, text))
        if not (job.served and job.status == Status.QUEUED and job.waiting_since):
            return job
        if self._fleet and self._any_outdated() and shards.any_deferred(self._connection, job.key):
            return job.with_status(job.status, DEFERRED)
        if time.time() > job.waiting_since + Timings.load().notice_delay:
            return job.with_status(job.status, NOT_STARTED)
        return job
