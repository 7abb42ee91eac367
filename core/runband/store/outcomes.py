"""The rows of finished trials."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import Connection, delete, exists, select

from runband.store.bulk import Rows, insert_rows
from runband.store.database import as_json, from_json
from runband.store.journal import RecordKind, TrialKey
from runband.store.shards import Lease, unheld
from runband.store.tables import calls, trials
from runband.trials import Detail, Outcome, Trial

ITS_TRIAL = [column == calls.c[column.name] for column in trials.primary_key]
"""Joins a call to its trial."""
# A quotation mark inside a text is escaped, so only the key itself can match.
HAS_UNMARKED_CUT_OFF = trials.c.detail.contains('"unmarked_cut_off":', autoescape=True)


def as_row(job: int, trial: Trial, answer: str | None) -> tuple[Any, ...]:
    position, variant, run, outcome, rule, spend, detail, measures, _ = trial
    scored = outcome.value, rule and rule.value
    texts = as_json(detail) if detail else None, None if answer is None else as_json(answer)
    retried = _has_failed_part(detail) if detail else False
    return job, position, variant, run, *scored, *spend, *texts, retried, *measures


def _has_failed_part(detail: Detail) -> bool:
    probes = detail.get("probes", {}).values()
    return (
        "failed_samples" in detail or "check_errors" in detail or any("error" in p for p in probes)
    )


def put(connection: Connection, rows: Rows) -> None:
    insert_rows(connection, trials, rows, "replace")


def finished_in(connection: Connection, lease: Lease) -> set[TrialKey]:
    query = select(trials.c.position, trials.c.variant, trials.c.run).where(
        trials.c.job == lease.job, trials.c.position.between(lease.start, lease.stop - 1)
    )
    return {(position, variant, run) for position, variant, run in connection.execute(query)}


def forget_errors(connection: Connection, job: int) -> int:
    """Make a job's `error` trials unfinished again, and count them.

    That includes those in which only a probe, a sample or a check failed. Their replies stay.
    """
    is_error = trials.c.outcome == Outcome.ERROR
    probe_failed = trials.c.probe_failed.is_(True)
    # A grading that arrived may still have been unreadable, and would be so again.
    its_trial_failed = exists().where(
        *ITS_TRIAL, is_error | (calls.c.probe.is_not(None) & probe_failed)
    )
    bad_grading = (calls.c.kind == RecordKind.GRADING) & its_trial_failed
    failed_calls = calls.c.job == job, calls.c.failed | bad_grading, unheld(job, calls.c.position)
    connection.execute(delete(calls).where(*failed_calls))
    failed_trials = trials.c.job == job, is_error | probe_failed, unheld(job, trials.c.position)
    return connection.execute(delete(trials).where(*failed_trials)).rowcount


def forget(connection: Connection, job: int, trial: TrialKey) -> None:
    position, variant, run = trial
    connection.execute(
        delete(trials).filter_by(job=job, position=position, variant=variant, run=run)
    )


def with_unmarked_cut_offs(connection: Connection, job: int) -> list[TrialKey]:
    query = select(trials.c.position, trials.c.variant, trials.c.run).filter_by(job=job)
    rows = connection.execute(query.where(HAS_UNMARKED_CUT_OFF))
    return [(position, variant, run) for position, variant, run in rows]


def answers_in(
    connection: Connection, job: int, positions: range, variants: Collection[int]
) -> Iterator[tuple[TrialKey, str | None, bool]]:
    """For each trial there that is no error: its key, its answer and whether that was right."""
    query = select(trials).filter_by(job=job).order_by(*trials.primary_key)
    query = query.where(trials.c.position.between(positions.start, positions.stop - 1))
    query = query.where(trials.c.variant.in_(variants), trials.c.outcome != Outcome.ERROR)
    for row in connection.execute(query):
        answer = row.answer and from_json(row.answer)
        yield (row.position, row.variant, row.run), answer, row.outcome == Outcome.CORRECT


def cause_if_all_failed(connection: Connection, job: int) -> str | None:
    """The first trial's error, if no trial has any other outcome."""
    if connection.scalar(select(exists().where(trials.c.job == job, trials.c.outcome != "error"))):
        return None
    first = select(trials.c.detail).filter_by(job=job).order_by(*trials.primary_key).limit(1)
    cause: str = from_json(connection.execute(first).scalar_one())["error"]
    return cause
