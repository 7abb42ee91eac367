"""The states of a job in which an operation on it is refused, each with its message."""

from runband.errors import ConflictError
from runband.models.status import ACTIVE, ENDED
from runband.store import batches, jobs, schedules, suites
from runband.store.database import Connection
from runband.store.jobs import JobRow


def refuse_if_task(connection: Connection, job: JobRow, purpose: str) -> None:
    if suite := job.suite and jobs.get(connection, job.suite):
        raise ConflictError(
            f"Job {job.id} cannot be {purpose} by itself: it is task '{job.task}' of suite "
            f"{suite.id}. Give the suite's id."
        )


def refuse_if_served_and_active(job: JobRow) -> None:
    if job.served and job.status in ACTIVE:
        raise ConflictError(
            f"Job {job.id} is already {job.status}. Follow it with 'runband follow {job.id}', or "
            "cancel it first."
        )


def refuse_if_batches_open(connection: Connection, job: JobRow) -> None:
    """Deleting such a job would leave its batches running, and what they bill uncounted."""
    if any(batches.of_job(connection, part.key) for part in suites.parts(connection, job)):
        advice = "Cancel it first, and wait for them to stop."
        if job.status in ENDED:
            advice = "Try again once they have stopped, which may take some minutes."
            advice += "" if job.served else f" 'runband cancel {job.id}' waits for that."
        raise ConflictError(f"Job {job.id} still has batches at its provider. {advice}")


def refuse_if_purged(job: JobRow, purpose: str) -> None:
    if job.purged:
        raise ConflictError(
            f"Job {job.id} cannot be {purpose}: its replies are past 'retention_days', and gone."
        )


def refuse_if_pinned(connection: Connection, job: JobRow, purpose: str) -> None:
    if name := schedules.pinned_by(connection, job.key):
        raise ConflictError(
            f"Job {job.id} cannot be {purpose}: it is the baseline of schedule '{name}'. Pin "
            f"another first, with 'runband schedules pin {name} ID'."
        )
