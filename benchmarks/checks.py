"""The time to compute the report of a million trials with five checks, on both databases.

A job is run on some of the items, and its stored rows are then copied to fill the rest.

python -m benchmarks.checks [--items 100000] [--copies 25] [--only sqlite postgres]
"""

import argparse
import os
import random
import re
import statistics
import tempfile
import time
from contextlib import ExitStack, chdir, closing
from pathlib import Path

from sqlalchemy import select

from runband.embedded import Embedded
from runband.report.build import build_report
from runband.store import jobs, studies, tables
from scripts.servers import Postgres
from tests.parts import local, migrated
from tests.project import Project

WORDS = ["your", "parcel", "left", "on", "monday", "sorry", "refund", "thanks", "please", "wait"]
JOB = {
    "dataset": "tickets.jsonl",
    "model": "python/benchmarks.checks:application",
    "seeds": 5,
    "variants": {"now": {"strategy": "raw"}, "next": {"strategy": "raw", "system": "Be brief."}},
    "checks": {
        "no_refund": {"type": "contains", "value": "refund", "negate": True},
        "polite": {"type": "regex", "pattern": "sorry|please"},
        "short": {"type": "length", "max_words": 8},
        "overlap": "f1",
        "helpful": {"type": "judge", "model": "python/benchmarks.checks:judge", "scale": [1, 5]},
    },
    "metric": "helpful",
}
TURNS = 3
SHIFTED = "position", "cluster"

_chance = random.Random(0)


async def application(messages):
    return " ".join(_chance.choices(WORDS, k=_chance.randint(2, 10)))


async def judge(messages):
    return f"{re.search('VERDICT-[0-9a-f]+', messages[0]['content'])[0]}: {_chance.randint(1, 5)}"


def multiply(embedded, job_id, copies):
    """Make the job `copies` times as large, each copy of an item being a cluster of its own."""
    job = embedded.service.find(job_id)
    size = job.item_count
    for table in (tables.items, tables.trials, tables.scores, tables.calls):
        for copy in range(1, copies):
            shifted = [c + copy * size if c.name in SHIFTED else c for c in table.c]
            rows = select(*shifted).where(table.c.job == job.key, table.c.position < size)
            with embedded.database.writing() as connection:
                connection.execute(table.insert().from_select(list(table.c), rows))
    with embedded.database.writing() as connection:
        counts = {"item_count": size * copies, "trial_count": job.trial_count * copies}
        jobs.change(connection, job.key, **counts)
        connection.exec_driver_sql("ANALYZE")


def seconds_to_report(embedded, job_id):
    job = embedded.service.find(job_id)
    with embedded.database.snapshot() as snapshot:
        started = time.monotonic()
        report = build_report(studies.study(snapshot, job))
        report.model_dump_json()
        took = time.monotonic() - started
    assert sum(sum(dict(each.outcomes).values()) for each in report.variants) == job.trial_count
    assert [each.errors for each in report.variants[0].metrics] == [0] * 6
    return took


def measure(database, items, copies):
    with ExitStack() as stack:
        project = Project(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.enter_context(chdir(project.folder))
        os.environ.pop("RUNBAND_DATABASE_URL", None)
        if database == "postgres":
            os.environ["RUNBAND_DATABASE_URL"] = migrated(stack.enter_context(local(Postgres)).url)
        run = range(items // copies)
        rows = [{"input": f"Ticket {n}", "target": "your parcel left"} for n in run]
        project.write("tickets.jsonl", rows)
        project.write("runband.yaml", {"backends": {"python": {"concurrency": 64}}})
        embedded = stack.enter_context(closing(Embedded()))
        job = embedded.run(JOB).job
        assert job.status == "succeeded", job
        multiply(embedded, job.id, copies)
        return statistics.median(seconds_to_report(embedded, job.id) for _ in range(TURNS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--copies", type=int, default=25)
    parser.add_argument("--only", nargs="+", default=["sqlite", "postgres"])
    options = parser.parse_args()
    print(f"| {options.items * 10:,} trials | their report |\n|---|--:|")
    for database in options.only:
        reporting = measure(database, options.items, options.copies)
        print(f"| {database} | {reporting:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
