"""Who may take over a stopped job, and what it then has left to do."""

from runband.engine import suite_budget
from runband.engine.budget import over_budget
from runband.engine.status import change_status
from runband.errors import ConflictError
from runband.jobs.refusals import refuse_if_pinned, refuse_if_purged, refuse_if_served_and_active
from runband.models.status import ACTIVE, Reason, ReasonCode, Status
from runband.spec.budget import Budget
from runband.store import batch_jobs, budgets, jobs, outcomes, owners, shards, suites
from runband.store.database import Connection
from runband.store.jobs import JobRow

CEILING_CHANGED = "It paused at a ceiling of its budget, which has been changed since."


def take_over(connection: Connection, job: JobRow, owner: int | None) -> None:
    """Give a locked job to a command, or with no owner to the service, unless someone runs it."""
    refuse_if_served_and_active(job)
    if job.served and owner is None:
        return  # it stays with the service, whose leases end by themselves
    is_own_and_stopped = job.owner == owner and job.status not in ACTIVE
    if not is_own_and_stopped and owners.is_alive(connection, job.owner, owners.TAKEOVER_TIMEOUT):
        raise ConflictError(
            f"Job {job.id} is still running in another process. Wait for it, or cancel it."
        )
    shards.take_back(connection, job.key)
    batch_jobs.take_back(connection, job.key)
    jobs.change(connection, job.key, owner=owner, served=owner is None)


def requeue(connection: Connection, job: JobRow, trials_per_item: int) -> None:
    """Queue a locked job's unfinished and `error` trials, if it has any."""
    refuse_if_purged(job, "resumed")
    had_errors = outcomes.forget_errors(connection, job.key)
    if job.status == Status.SUCCEEDED:
        if not had_errors:
            return
        jobs.change(connection, job.key, retrying=True)
    refuse_if_pinned(connection, job, "resumed")
    shards.reopen(connection, job.key, trials_per_item)
    jobs.change(connection, job.key, trial_count=job.item_count * trials_per_item)
    change_status(connection, job.key, Status.QUEUED)


def requeue_suite(connection: Connection, suite: JobRow) -> None:
    """Queue a locked suite if its tasks, which have been requeued, have anything left to do."""
    tasks = suites.tasks(connection, suite.key)
    if not any(task.status in ACTIVE for task in tasks):
        if suite.status == Status.SUCCEEDED:
            return
        # Only its report is missing, and that is made as a task finishes.
        change_status(connection, tasks[-1].key, Status.QUEUED)
    refuse_if_pinned(connection, suite, "resumed")
    change_status(connection, suite.key, Status.QUEUED)
    suite_budget.divide(connection, suite.key)


def update_budget_reason(connection: Connection, job: JobRow, budget: Budget) -> None:
    """Correct a locked job's reason, if `budget` changes the ceiling at which it paused."""
    new = budget.ceilings
    for unit, ceiling in budgets.ceilings(connection, job.key).items():
        paused_at_it = job.status == Status.PAUSED and job.reason_field == f"budget.{unit}"
        if paused_at_it and new.get(unit, ceiling) != ceiling:
            reason = Reason(ReasonCode.BUDGET, CEILING_CHANGED)
            if new[unit] < ceiling:
                reason = over_budget(unit, new[unit])
            jobs.change(connection, job.key, reason=reason.text, reason_field=reason.field)
            jobs.put_report(connection, job.key, None)
