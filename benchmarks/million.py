"""A job of a million trials on a fleet, while 50 clients submit and poll.

python -m benchmarks.million [--items 100000]
"""

import argparse
import asyncio
import random
import time
from contextlib import closing

import aiohttp
import numpy
import psutil

from benchmarks.contenders import prepared, stack
from runband import Client
from runband.report.build import build_report
from runband.store import jobs, studies
from runband.store.database import Database
from tests.project import job_of, sums
from tests.servers import running_provider

ITEMS, SEEDS, CLIENTS = 100_000, 5, 50
VARIANTS = {"direct": {"strategy": "direct"}, "stepwise": {"strategy": "cot"}}
POLLS_PER_SUBMISSION = 20
WARM_UP = job_of(sums(10), model="sim/water")
STORED_BYTES = """SELECT sum(pg_total_relation_size(name))
    FROM unnest(ARRAY['items', 'calls', 'trials']) AS name"""


async def crowd(url, large, workers):
    """Each client asks about once a second, until the large job ends."""
    seconds, errors, peak, status = {"GET": [], "POST": []}, [], 0, "queued"

    async def ask(session, method, path, **body):
        started = time.monotonic()
        try:
            async with session.request(method, path, raise_for_status=True, **body) as response:
                answer = await response.json()
        except (aiohttp.ClientError, TimeoutError) as error:
            return errors.append(error)
        seconds[method].append(time.monotonic() - started)
        return answer

    async def client(chance):
        own = large
        async with aiohttp.ClientSession(url) as session:
            while status in ("queued", "running"):
                await asyncio.sleep(chance.uniform(0.5, 1.5))
                if chance.randrange(POLLS_PER_SUBMISSION + 1):
                    await ask(session, "GET", f"/v1/jobs/{chance.choice([own, large])}")
                elif job := await ask(session, "POST", "/v1/jobs", json=job_of(sums(10))):
                    own = job["id"]

    async with asyncio.TaskGroup() as clients, aiohttp.ClientSession(url) as session:
        for seed in range(CLIENTS):
            clients.create_task(client(random.Random(seed)))
        while status in ("queued", "running"):
            await asyncio.sleep(0.5)
            peak = max(peak, *(worker.memory_info().rss for worker in workers))
            status = (await ask(session, "GET", f"/v1/jobs/{large}") or {}).get("status", status)
    return seconds, errors, peak


def seconds_to_compute_a_report(database_url, job_id):
    with closing(Database.on_postgres(database_url)) as database, database.snapshot() as snapshot:
        started = time.monotonic()
        build_report(studies.study(snapshot, jobs.find(snapshot, "default", job_id)))
        return time.monotonic() - started


def percentiles(seconds):
    half, most = numpy.quantile(seconds, [0.5, 0.99]) * 1e3
    return f"half within {half:.0f} ms, 99% within {most:.0f} ms"


def measure(items=ITEMS):
    with (
        running_provider() as provider,
        prepared(provider, items, in_flight=200) as project,
        stack(project, workers=1) as fleet,
        Client(url := f"http://127.0.0.1:{fleet.port}") as client,
    ):
        client.run(WARM_UP)
        dataset = {"path": str(project.folder / "sums.jsonl")}
        started = time.monotonic()
        job = client.submit(job_of([], dataset=dataset, seeds=SEEDS, variants=VARIANTS))
        workers = [psutil.Process(worker.pid) for worker in fleet.running_workers]
        seconds, errors, peak = asyncio.run(crowd(url, job.id, workers))
        report = client.report(job.id)
        took = time.monotonic() - started
        assert report.job.status == "succeeded", report.job
        assert sum(variant.calls for variant in report.variants) == items * SEEDS * len(VARIANTS)
        computing = seconds_to_compute_a_report(fleet.database_url, job.id)
    yield "upload to report", f"{took:.0f} s"
    yield "the worker's peak memory", f"{peak / 1e6:.0f} MB"
    yield "computing its report", f"{computing:.1f} s"
    every = seconds["GET"] + seconds["POST"]
    yield (
        f"{CLIENTS} clients meanwhile",
        f"{len(errors)} errors in {len(every):,} requests, {percentiles(every)}",
    )
    yield "their polls", percentiles(seconds["GET"])
    yield "their submissions", percentiles(seconds["POST"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=ITEMS, help="each has ten trials")
    for row in measure(parser.parse_args().items):
        print(*row, sep=": ")
