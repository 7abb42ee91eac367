"""Shards: runs of items, each with every variant and seed, that one process works on at a time."""

from collections.abc import Sequence
from enum import StrEnum
from itertools import pairwise
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, case, exists, func, select, update

from runband.store.bulk import insert_rows
from runband.store.journal import PREPARATION
from runband.store.tables import items, shards, trials

TRIALS_PER_SHARD = 400

# Built once, since that costs more than running it, which every write of a recorder does.
_ADVANCE = (
    update(shards)
    .where(*(shards.c[name] == bindparam(f"held_{name}") for name in ("job", "number", "fence")))
    .values(
        trials_done=bindparam("done"),
        state=bindparam("new_state"),
        deaths=case((shards.c.trials_done < bindparam("done"), 0), else_=shards.c.deaths),
    )
)


class ShardState(StrEnum):
    HELD = "held"
    """Of a later round of `stop_early`, which may never come."""
    DEFERRED = "deferred"
    """Kept from workers of release 0.1.0, which would misread its job, until they are gone."""
    PENDING = "pending"
    SENT = "sent"
    """A message names it, and no worker has claimed it yet."""
    LEASED = "leased"
    WAITING = "waiting"
    """Each of its unfinished trials waits for a batch. It has no lease and no message."""
    DONE = "done"


class Lease(NamedTuple):
    job: int
    number: int
    start: int
    stop: int
    fence: int
    """Rises whenever the shard changes hands, which voids what an earlier holder writes."""


def create(
    connection: Connection, job: int, looks: Sequence[int], size: int, prepares: bool
) -> None:
    """Divide a job into shards. None spans a look, and the last look is the job's end.

    Those past the first look are held. With `prepares`, a first one makes each run's set-up calls.
    """
    spans = [(PREPARATION, 0, ShardState.PENDING.value)] if prepares else []
    for seen, look in pairwise([0, *looks]):
        state = ShardState.HELD if seen else ShardState.PENDING
        spans += [(at, min(at + size, look), state.value) for at in range(seen, look, size)]
    rows = [(job, number, *span, 0, 0, False, None, 0, None) for number, span in enumerate(spans)]
    insert_rows(connection, shards, rows)


def defer(connection: Connection, job: int) -> None:
    pending = update(shards).filter_by(job=job, state=ShardState.PENDING)
    connection.execute(pending.values(state=ShardState.DEFERRED))


def any_deferred(connection: Connection, job: int) -> bool:
    deferred = exists().where(shards.c.job == job, shards.c.state == ShardState.DEFERRED)
    return bool(connection.scalar(select(deferred)))


def first_held(connection: Connection, job: int) -> int | None:
    """The position at which the held shards begin."""
    held = select(func.min(shards.c.start)).filter_by(job=job, state=ShardState.HELD)
    return connection.scalars(held).first()


def release(connection: Connection, job: int, look: int) -> None:
    held = update(shards).filter_by(job=job, state=ShardState.HELD).where(shards.c.start < look)
    connection.execute(held.values(state=ShardState.PENDING))


def finished_prefix(connection: Connection, job: int, trials_per_item: int) -> int | None:
    """Where the first cluster that lacks a trial begins, if any does. Clusters lie together."""
    undone = shards.c.job == job, shards.c.state != ShardState.DONE, shards.c.start >= 0
    spans = select(shards.c.start, shards.c.stop, shards.c.state).where(*undone)
    for start, stop, state in connection.execute(spans.order_by(shards.c.number)).all():
        if state == ShardState.HELD:
            return int(start)
        within = trials.c.job == job, trials.c.position.between(start, stop - 1)
        counted = select(trials.c.position).where(*within).group_by(trials.c.position)
        whole = connection.scalars(counted.having(func.count() == trials_per_item))
        if lacking := set(range(start, stop)).difference(whole):
            its = select(items.c.cluster).filter_by(job=job, position=min(lacking))
            cluster = connection.scalar(its)
            first = select(func.min(items.c.position)).filter_by(job=job, cluster=cluster)
            return int(connection.execute(first).scalar_one())
    return None


def claim_next(connection: Connection, job: int) -> Lease | None:
    preparation = select(shards.c.state).filter_by(job=job, number=0, start=PREPARATION)
    if connection.scalar(preparation) == ShardState.WAITING:
        return None
    pending = shards.c.job == job, shards.c.state == ShardState.PENDING
    first = select(func.min(shards.c.number)).where(*pending).correlate(None).scalar_subquery()
    return claim_shard(connection, *pending, shards.c.number == first)


def claim_shard(connection: Connection, *which: Any, **values: object) -> Lease | None:
    """Lease the shard that meets the conditions, if one does, and set `values` on it."""
    leased = update(shards).where(*which).values(state=ShardState.LEASED, fence=shards.c.fence + 1)
    row = connection.execute(leased.values(values).returning(*shards.c[Lease._fields])).first()
    return Lease._make(row) if row else None


def advance(connection: Connection, lease: Lease, trials_done: int, state: ShardState) -> bool:
    """Record a holder's progress, and say whether the shard is still theirs."""
    held = {"held_job": lease.job, "held_number": lease.number, "held_fence": lease.fence}
    progress = {"done": trials_done, "new_state": state}
    return bool(connection.execute(_ADVANCE, held | progress).rowcount)


def take_back(connection: Connection, job: int) -> None:
    """End every lease and deferral, for a process that will run the job by itself."""
    out = shards.c.state.in_([ShardState.LEASED, ShardState.DEFERRED])
    taken = update(shards).where(shards.c.job == job, out)
    connection.execute(taken.values(state=ShardState.PENDING, fence=shards.c.fence + 1))


def wake(connection: Connection, job: int) -> None:
    """Make pending the shards that wait for a batch."""
    waiting = update(shards).filter_by(job=job, state=ShardState.WAITING)
    connection.execute(waiting.values(state=ShardState.PENDING, fence=shards.c.fence + 1, deaths=0))


def unheld(job: int, position: ColumnElement[int]) -> ColumnElement[bool]:
    """Whether a position is outside the shards that someone is still working on."""
    within = position >= shards.c.start, position < shards.c.stop
    return ~exists().where(shards.c.job == job, shards.c.state == ShardState.LEASED, *within)


def reopen(connection: Connection, job: int, trials_per_item: int) -> None:
    """Make pending every shard that lacks a trial, unless someone holds it or it waits."""
    within = trials.c.position >= shards.c.start, trials.c.position < shards.c.stop
    count = select(func.count()).where(trials.c.job == job, *within).scalar_subquery()
    lacking = count < (shards.c.stop - shards.c.start) * trials_per_item
    left_alone = ShardState.LEASED, ShardState.HELD, ShardState.WAITING, ShardState.DEFERRED
    connection.execute(
        update(shards)
        .where(shards.c.job == job, shards.c.state.not_in(left_alone))
        .where(lacking | (shards.c.state != ShardState.DONE))
        .values(state=ShardState.PENDING, fence=shards.c.fence + 1, trials_done=count, deaths=0)
        .values(not_before=None)
    )


def all_done(connection: Connection, job: int) -> bool:
    """Whether every shard is done, apart from those that are held."""
    left = shards.c.state.not_in([ShardState.DONE, ShardState.HELD])
    return not connection.scalar(select(exists().where(shards.c.job == job, left)))
