"""Schedules' rows. Whoever locks both a job and its schedule locks the job first."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, Update, delete, insert, select, update

from runband.errors import NotFoundError
from runband.store.database import from_json
from runband.store.tables import jobs, schedules
from runband.text import excerpt, storable


class ScheduleRow(NamedTuple):
    key: int
    project: str
    name: str
    cron: str
    timezone: str
    webhook: str | None
    min_accuracy: float | None
    max_cost_per_correct_usd: float | None
    made_by: str | None
    next_at: float
    claimed_until: float
    owed_at: float
    succeeded_at: float | None
    baseline: int | None
    paused_at: float | None


ROWS = select(*schedules.c[ScheduleRow._fields])


def search(connection: Connection, project: str | None) -> list[ScheduleRow]:
    query = ROWS if project is None else ROWS.filter_by(project=project)
    return [ScheduleRow._make(row) for row in connection.execute(query.order_by(schedules.c.key))]


def find(connection: Connection, project: str, name: str, *, lock: bool = False) -> ScheduleRow:
    query = ROWS.filter_by(project=project, name=storable(name))
    if row := connection.execute(query.with_for_update(key_share=True) if lock else query).first():
        return ScheduleRow._make(row)
    raise NotFoundError(f"There is no schedule {excerpt(name)}. 'runband schedules' lists them.")


def due(connection: Connection, now: float) -> list[ScheduleRow]:
    query = ROWS.where(schedules.c.next_at <= now, schedules.c.claimed_until <= now)
    query = query.filter_by(paused_at=None)
    return [ScheduleRow._make(row) for row in connection.execute(query.order_by("next_at"))]


def document(connection: Connection, key: int) -> dict[str, Any]:
    stored = connection.scalar(select(schedules.c.document).filter_by(key=key))
    if stored is None:
        raise NotFoundError("The schedule has been deleted.")
    job: dict[str, Any] = from_json(stored)
    return job


def add(connection: Connection, **values: object) -> None:
    untried = {"claimed_until": 0, "marks": "[]", "alarmed": False}
    connection.execute(insert(schedules).values({**untried, **values}))


def change(connection: Connection, key: int, **values: object) -> None:
    connection.execute(update(schedules).filter_by(key=key).values(values))


def change_if_unfired(connection: Connection, seen: ScheduleRow, **values: object) -> bool:
    """Change the schedule unless it is paused or has fired since it was read, and say whether."""
    return bool(connection.execute(_if_unfired(seen).values(values)).rowcount)


def claim(connection: Connection, seen: ScheduleRow, until: float) -> bool:
    """Claim a due tick, to spare others loading the same job. A lapsed claim loses nothing."""
    free = _if_unfired(seen).filter_by(claimed_until=seen.claimed_until)
    return bool(connection.execute(free.values(claimed_until=until)).rowcount)


def _if_unfired(seen: ScheduleRow) -> Update:
    return update(schedules).filter_by(key=seen.key, next_at=seen.next_at, paused_at=None)


def remove(connection: Connection, key: int) -> None:
    connection.execute(delete(schedules).filter_by(key=key))


def pinned_by(connection: Connection, job: int) -> str | None:
    """A schedule whose baseline is the job, its suite, or one of its tasks."""
    suite = select(jobs.c.suite).filter_by(key=job).scalar_subquery()
    tasks, baseline = select(jobs.c.key).filter_by(suite=job), schedules.c.baseline
    query = select(schedules.c.name).where(baseline.in_([job, suite]) | baseline.in_(tasks))
    return connection.scalars(query.limit(1)).first()


def documents(connection: Connection, project: str) -> dict[str, dict[str, Any]]:
    """Each schedule's job, by the schedule's name."""
    query = select(schedules.c.name, schedules.c.document).filter_by(project=project)
    return {name: from_json(stored) for name, stored in connection.execute(query)}
