"""Runs a `stop_early` job in rounds of items, with a look at the results after each.

Nothing is in flight at a look, so neither the decision nor the bill depends on timing.
"""

from dataclasses import replace

from runband.store import items, jobs, shards, studies
from runband.store.database import Connection, Database


def release_round(database: Database, key: int, look: int) -> None:
    with database.writing() as connection:
        jobs.lock(connection, key)
        shards.release(connection, key, look)
        jobs.change(connection, key, retrying=False)


def next_look(connection: Connection, job: jobs.JobRow) -> int | None:
    """For a job with no work left: how many items it needs next, or None if it has enough."""
    if (seen := shards.first_held(connection, job.key)) is None:
        return None
    from runband.report.stopping import is_decided

    study = studies.study(connection, job)
    if is_decided(replace(study, items=items.facts(connection, job.key, seen))):
        return None
    assert study.rounds
    return next(look for look in study.rounds.looks if look > seen)
