"""What each release stored still opens, and what it served is still served."""

import gzip
import json
import re
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest

from tests.compatibility.surface import surface
from tests.parts import migrated, new_database
from tests.project import figures
from tests.service.running import BOOTSTRAP, Service

FIRST = "0.1.0"
RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/openapi.json"))
PROSE = {"reason", "warnings", "text", "description", "summary", "title", "example", "examples"}
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def unpacked(path):
    return gzip.decompress(path.read_bytes())


def changes(old, new, where=""):
    """Where a reply differs from an old one, other than by new fields or new wording."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            if key not in new:
                yield f"{where}.{key}"
            elif key not in PROSE:
                yield from changes(old[key], new[key], f"{where}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for at, pair in enumerate(zip(old, new, strict=True)):
            yield from changes(*pair, f"{where}[{at}]")
    elif new != (pytest.approx(old) if isinstance(old, float) else old):
        yield where


def corrected(reply):
    """A reply of release 0.1.0, without its recommendation of a variant on no evidence.

    Only an unfinished job's report is computed anew. A finished job keeps the one that it stored.
    """
    if not reply.get("frontier") or reply["job"]["status"] == "succeeded":
        return reply
    assert reply["frontier"]["could_be_worse_by"] > 0.5
    none_cheaper = {"cheapest": reply["frontier"]["best"], "cost_ratio": 1, "could_be_worse_by": 0}
    return reply | {"frontier": reply["frontier"] | none_cheaper}


def losses(old, new, where="", named=False):
    """What an API description has lost, or newly demands of a request."""
    if isinstance(old, dict) and isinstance(new, dict):
        in_request = ".requestBody" in where or ".parameters" in where
        if in_request and not named:
            before, now = (_demands(each.get("required")) for each in (old, new))
            yield from (f"{where} requires {name}" for name in now - before)
        for key in old:
            if not named and (key in PROSE or (in_request and key == "required")):
                continue
            if key not in new:
                yield f"{where}.{key}"
            else:
                names = key == "properties" and not named
                yield from losses(old[key], new[key], f"{where}.{key}", names)
    elif isinstance(old, list) and isinstance(new, list):
        for at, entry in enumerate(old):
            if all(any(losses(entry, other, where)) for other in new):
                yield f"{where}[{at}]"
    elif old != new:
        yield where


def _demands(required):
    return set(required) if isinstance(required, list) else {"itself"} if required else set()


@each_release
@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_its_database_opens_whole_and_its_work_goes_on(release, kind, tmp_path, request):
    saved, env = json.loads(unpacked(release / f"{kind}.json.gz")), {}
    with ExitStack() as stack:
        if kind == "sqlite":
            (tmp_path / ".runband").mkdir()
            (tmp_path / ".runband/runband.db").write_bytes(unpacked(release / "sqlite.db.gz"))
        else:
            url = stack.enter_context(new_database(request.getfixturevalue("postgres_server")))
            dump = unpacked(release / "postgres.sql.gz")
            with psycopg.connect(url) as connection:
                connection.execute(re.sub(rb"(?m)^\\(un)?restrict .*", b"", dump))  # psql's own
            env["RUNBAND_DATABASE_URL"] = migrated(url)
        service = stack.enter_context(Service(tmp_path, **env))
        for path, old in saved["replies"].items():
            new = service.ask("GET", path, saved["key"]).json()
            assert [*changes(corrected(old) if release.name == FIRST else old, new, path)] == []

        client = service.client(saved["key"])
        assert client.schedule("nightly").baseline_job_id == saved["baseline"]
        old = figures(saved["replies"][f"/v1/jobs/{saved['finished']}/report"])
        client.resume(saved["paused"], {"calls": 1000})
        assert [*changes(old["variants"], figures(client.wait(saved["paused"]))["variants"])] == []

        # Its job file gives the same items and requests, so the old replies are found again.
        again = client.run(release / "job.yaml")
        assert [*changes(old["comparisons"], figures(again)["comparisons"])] == []
        assert all(call.reused for trial in client.trials(again.job.id) for call in trial.calls)
        compared = client.compare(saved["finished"], again.job.id).comparisons
        assert {each.items_shared for each in compared} == {old["job"]["items"]}


@each_release
def test_all_that_it_offered_is_still_there(release, tmp_path):
    with Service(tmp_path, RUNBAND_BOOTSTRAP_KEY=BOOTSTRAP) as service:
        described, offered = service.ask("GET", "/openapi.json").json(), surface(service)
    old = json.loads((release / "openapi.json").read_text())
    del old["info"]
    # A request may have checks, tasks or a job_id in place of these.
    optional = ("Job", "answer"), ("Rescore", "answer"), ("Job", "dataset"), ("Schedule", "job")
    for request, key in optional if release.name == FIRST else ():
        old["components"]["schemas"][request]["required"].remove(key)
    assert [*losses(old, described)] == []
    old = json.loads((release / "surface.json").read_text())
    assert [*losses(old, offered)] == []
    for name, arguments in old["arguments"].items():
        assert offered["arguments"][name][: len(arguments)] == arguments


def test_a_break_is_noticed():
    body = {"required": ["a"], "properties": {"a": {"enum": [1, 2]}, "title": {}}}
    grown = {"required": [], "properties": {"a": {"enum": [3, 2, 1]}, "title": {}, "b": {}}}
    broken = {"required": ["a", "b"], "properties": {"a": {"enum": [1]}}}
    assert [*losses(body, grown, ".requestBody")] == []
    assert len([*losses(body, broken, ".requestBody")]) == 3
    assert [*changes({"a": [1, 2], "b": 1}, {"a": [1, 3], "c": 1})] == [".a[1]", ".b"]
    assert RELEASES
