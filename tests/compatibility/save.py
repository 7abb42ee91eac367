"""Saves what this release stores and serves: python -m tests.compatibility.save

Put the release's job.yaml and its data in a folder named for the version first.
"""

import gzip
import json
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from importlib import metadata
from pathlib import Path

import yaml

from scripts import servers
from tests.compatibility.surface import surface
from tests.parts import local, migrated
from tests.service.running import BOOTSTRAP, Service

RELEASE = Path(__file__).with_name(metadata.version("runband"))


def fill(service):
    """Use the service, and note what it then says."""
    member = service.member(project="team")
    job = yaml.safe_load((RELEASE / "job.yaml").read_text())
    del job["dataset"]["path"]
    job["dataset"]["id"] = member.upload(RELEASE / "data.csv").id
    finished = member.run(job).job.id
    paused = member.run(job | {"cache": False, "budget": {"calls": 50}}).job.id
    member.put_schedule("nightly", {"cron": "0 3 29 2 *", "job": job | {"probes": []}})
    baseline, night = (member.wait(member.run_schedule("nightly").id).job.id for _ in range(2))
    labelled = member.run(job).job.id
    drawn = member.review(labelled, "overlap", limit=6).data
    member.label(labelled, [{"id": each.id, "score": 1} for each in drawn], "overlap")
    member.push_dataset("bills", RELEASE / "data.csv")
    tasks = {f"first {n}": {"dataset": {"name": "bills", "limit": n}} for n in (4, 8)}
    common = {key: job[key] for key in ("answer", "model", "variants")}
    suite = member.run(common | {"tasks": tasks}).job.id
    member.pause_schedule("nightly")
    stored = finished, paused, labelled, suite
    paths = [f"/v1/jobs/{each}{part}" for each in stored for part in ("", "/report", "/definition")]
    paths += [f"/v1/jobs/{finished}/items?limit=1000", f"/v1/jobs/{night}/regression"]
    paths += [f"/v1/datasets/{job['dataset']['id']}", "/v1/datasets", "/v1/keys", "/v1/usage"]
    paths += ["/v1/schedules/nightly", "/v1/schedules/nightly/history"]
    answers = {path: member.ask("GET", path) for path in paths}
    assert [path for path, answer in answers.items() if answer.status != 200] == []
    replies = {path: answer.json() for path, answer in answers.items()}
    del replies["/v1/schedules/nightly"]["next_run_at"]  # which moves with the date
    jobs = {"finished": finished, "paused": paused, "baseline": baseline}
    return {"key": member.key, **jobs, "replies": replies}


def save(name, content):
    content = content if isinstance(content, bytes) else json.dumps(content, indent=1).encode()
    with (RELEASE / name).open("xb") as file:  # a release's files are never replaced
        file.write(gzip.compress(content, mtime=0) if name.endswith(".gz") else content + b"\n")


def main(folder):
    with Service(folder, RUNBAND_BOOTSTRAP_KEY=BOOTSTRAP) as service:
        save("sqlite.json.gz", fill(service))
        save("openapi.json", service.ask("GET", "/openapi.json").json())
        save("surface.json", surface(service))
    with closing(sqlite3.connect(folder / ".runband" / "runband.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    save("sqlite.db.gz", (folder / ".runband" / "runband.db").read_bytes())

    with local(servers.Postgres) as postgres:
        env = {"RUNBAND_BOOTSTRAP_KEY": BOOTSTRAP, "RUNBAND_DATABASE_URL": migrated(postgres.url)}
        with Service(folder, **env) as service:
            save("postgres.json.gz", fill(service))
        dump = [servers.postgres_programs() / "pg_dump", "--no-owner", "--inserts", postgres.url]
        save("postgres.sql.gz", subprocess.run(dump, check=True, capture_output=True).stdout)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
