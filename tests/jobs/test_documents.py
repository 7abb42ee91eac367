"""`runband show`: what it prints runs as the same job, or it says why that cannot be."""

import base64
import gzip
import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import runband
from runband import limits
from runband.documents.loading import parse_document
from runband.documents.yaml_writer import to_yaml
from runband.embedded import Embedded
from runband.jobs.definitions import editable_document, job_document
from tests.datasets.files import CASES
from tests.project import job_of, sums, trials_of

ROWS = sums(12)
TWO = {"a": {"strategy": "direct"}, "b": {"strategy": "cot"}}
PNG = b"\x89PNG\r\n\x1a\n"


def job(dataset, **changes):
    return job_of([], **{"dataset": dataset, "model": "sim/water", **changes})


def asked(job_id="last"):
    return [
        (t.item_id, t.variant, t.seed, t.target, t.outcome, [call.messages for call in t.calls])
        for t in trials_of(job_id)
    ]


def run_again(project, job_id="last"):
    """Runs what `show` prints from another folder, checks that it is the same, and returns it."""
    before, text = asked(job_id), project.runband("show", job_id).stdout
    project.runband("run", project.write("elsewhere/again.yaml", text))
    assert asked() == before
    return parse_document(text, "shown")


def for_schedule():
    with closing(Embedded()) as embedded:
        return job_document(embedded.service, "last", for_schedule=True)


def test_inline_rows_sweeps_and_a_changed_budget(project):
    variants = {"a": {"strategy": "direct", "sweep": {"temperature": [0, 1]}}}
    runband.run(job({"items": ROWS}, variants=variants, seeds=2, budget={"calls": 99}))
    project.runband("budget", "last", "--calls", 500)
    shown = run_again(project)
    assert (shown["name"], shown["budget"]) == ("untitled", {"calls": 500})
    assert shown["dataset"]["items"] == ROWS
    assert project.json("show", "last") == shown


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{}, {"sample": 7}, {"limit": 5}, {"split": {"part": "test"}}])
def test_a_file_is_named_until_it_changes(project, keys):
    rows = [*ROWS, *ROWS[:6], {"question": "Unreadable?", "answer": "many"}]
    file = project.write("rows.jsonl", rows)
    first = runband.run(job({"path": "rows.jsonl", **keys})).job.id
    assert run_again(project)["dataset"] == {"path": str(file), **keys}
    assert runband.run(for_schedule()).job.items == len(asked(first))
    assert "path" not in for_schedule()["dataset"]
    project.write("rows.jsonl", [row | {"answer": "0"} for row in rows])
    assert "items" in run_again(project, first)["dataset"]
    file.unlink()
    assert "items" in run_again(project, first)["dataset"]


@pytest.mark.parametrize(
    ("name", "keys", "answer"),
    [
        ("nested-questions.json", {"rows": "data.paragraphs.qas"}, "text"),
        ("headerless-choices.csv", {"columns": ["question", *"ABCD", "answer"]}, "choice"),
        ("fullwidth-options.jsonl", {}, "choice"),
    ],
)
def test_rows_of_any_layout_outlive_their_file(project, name, keys, answer):
    file = project.write(name, (CASES / name).read_text())
    runband.run(job({"path": name, **keys}, answer=answer))
    file.unlink()
    run_again(project)


def test_conversations_groups_and_pictures_outlive_their_files(project):
    (picture := project.folder / "a.png").write_bytes(PNG)
    rows = [
        {"messages": [{"role": "user", "content": q}, {"role": "assistant", "content": a}]}
        | {"image": "a.png" if n else None, "kind": n % 2}
        for n, (q, a) in enumerate(map(dict.values, ROWS[:3]))
    ]
    keys = {"target": "messages.-1.content", "images": "image", "group": "kind", "slice_by": "kind"}
    runband.run(job({"path": project.write("rows.jsonl", rows), **keys}))
    picture.unlink()
    assert base64.b64encode(PNG).decode() in run_again(project)["dataset"]["items"][1]["image"][0]


def test_a_job_that_stops_early_keeps_its_order(project):
    runband.run(job({"items": ROWS}, variants=TWO, stop_early=True))
    assert run_again(project)["dataset"]["items"] == ROWS


def test_a_rescored_job_has_its_new_targets_and_the_first_jobs_budget(project):
    runband.run(job(str(project.write("rows.jsonl", ROWS)), budget={"calls": 99}))
    newer = [row | {"answer": "0", "level": 1} for row in sums(12, start=2)]
    project.runband("rescore", "last", "--dataset", project.write("newer.jsonl", newer))
    shown = run_again(project)
    assert ([row["answer"] for row in shown["dataset"]["items"]], shown["budget"]) == (
        ["0"] * 10,
        {"calls": 99},
    )


def test_a_job_rescored_with_the_same_items_names_the_newer_file(project):
    runband.run(job({"items": ROWS}))
    file = project.write("newer.jsonl", [row | {"answer": "0"} for row in ROWS])
    project.runband("rescore", "last", "--dataset", "newer.jsonl")
    assert run_again(project)["dataset"] == {"path": str(file)}


def test_a_job_rescored_with_other_slices_has_them(project):
    runband.run(job({"items": [row | {"level": 1} for row in ROWS], "slice_by": "level"}))
    newer = {"items": [row | {"level": 2, "topic": "a"} for row in ROWS], "slice_by": "topic"}
    project.runband("rescore", "last", "--dataset", json.dumps(newer))
    assert run_again(project)["dataset"]["slice_by"] == ["level", "topic"]


def test_a_function_that_has_no_name_is_shown_and_running_it_says_why_not(project):
    runband.run(job({"items": ROWS}, model=lambda messages: "1"))
    again = project.write("again.yaml", project.runband("show", "last").stdout)
    assert "cannot be imported by name" in project.runband("run", again, status=2).stderr


def test_changed_examples_are_a_reason(project):
    file = project.write("examples.jsonl", sums(4, start=50))
    few = {"few": {"strategy": "direct", "examples": {"dataset": str(file)}}}
    runband.run(job({"items": ROWS}, variants=few))
    run_again(project)
    assert for_schedule()["variants"]["few"]["examples"]["dataset"].keys() == {"id"}
    project.write("examples.jsonl", sums(4, start=60))
    assert f"have changed, in {file}" in project.runband("show", "last", status=2).stderr
    file.unlink()
    assert f"no file at {file}" in project.runband("show", "last", status=2).stderr


def test_rows_too_large_for_a_document_are_a_reason_or_for_a_schedule_an_upload(
    project, monkeypatch
):
    file = project.write("rows.jsonl", sums(40))
    runband.run(job(str(file)))
    file.unlink()
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 1000)
    refusal = project.runband("show", "last", status=2).stderr
    assert f"no file at {file}" in refusal
    assert "40 items are too large" in refusal
    before, document = asked(), for_schedule()
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 10 * limits.MIB)
    assert "id" in document["dataset"]
    runband.run(document)
    assert asked() == before


@pytest.mark.slow
def test_the_editor_gets_an_upload_of_many_rows_that_a_name_no_longer_gives(project, monkeypatch):
    runband.run(job({"items": sums(40)}))
    project.runband("datasets", "push", "sums", project.write("rows.jsonl", sums(50)))
    project.runband("rescore", "last", "--dataset", json.dumps({"name": "sums"}))
    with closing(Embedded()) as embedded, monkeypatch.context() as patch:
        patch.setattr(limits, "DOCUMENT_BYTES", 1000)
        document, problems = editable_document(embedded.service, "last")
    assert not problems
    assert runband.run(document).job.items == 40


def test_a_schedule_follows_only_a_name_that_the_job_gave_no_version(project):
    project.runband("datasets", "push", "sums", project.write("rows.jsonl", ROWS))
    few = {"few": {"strategy": "direct", "examples": {"dataset": {"name": "sums", "version": 1}}}}
    runband.run(job({"name": "sums"}, variants=few))
    document = for_schedule()
    assert (document["dataset"], document["variants"]) == ({"name": "sums"}, few)


@pytest.mark.slow
def test_a_suite_has_each_tasks_rows_and_versions_and_a_task_is_a_job(project):
    project.runband("datasets", "push", "sums", project.write("rows.jsonl", ROWS[:3]))
    file = project.write("gone.jsonl", ROWS[3:5])
    datasets = {"named": {"name": "sums"}, "gone": str(file), "inline": {"items": ROWS[5:7]}}
    few = {"few": {"strategy": "direct", "examples": {"dataset": {"name": "sums"}, "count": 1}}}
    suite = job(None, variants=few, budget={"calls": 99})
    suite["tasks"] = {name: {"dataset": each, "weight": 2} for name, each in datasets.items()}
    del suite["dataset"]

    def task_ids():
        return [task["job_id"] for task in project.json("report", "last")["tasks"]]

    runband.run(suite)
    first = task_ids()
    file.unlink()
    project.runband("datasets", "push", "sums", project.write("rows.jsonl", ROWS[::-1]))
    following = for_schedule()
    assert (following["tasks"]["named"], following["variants"]) == (suite["tasks"]["named"], few)
    project.runband("run", project.write("again.yaml", project.runband("show", "last").stdout))
    assert list(map(asked, task_ids())) == list(map(asked, first))
    assert run_again(project, first[1])["budget"] == {"calls": 99}


@pytest.mark.slow
def test_a_job_of_the_first_release_runs_again(project):
    release = Path(__file__).parents[1] / "compatibility/0.1.0"
    (project.folder / ".runband").mkdir()
    database = project.folder / ".runband/runband.db"
    database.write_bytes(gzip.decompress((release / "sqlite.db.gz").read_bytes()))
    with closing(sqlite3.connect(database)) as connection, connection:
        for table in "jobs", "uploads":  # to the project that commands use
            connection.execute(f"UPDATE {table} SET project = 'default'")
    finished = json.loads(gzip.decompress((release / "sqlite.json.gz").read_bytes()))["finished"]
    upload = run_again(project, finished)["dataset"]["id"]
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE uploads SET id = NULL WHERE id = ?", [upload])
    assert len(run_again(project, finished)["dataset"]["items"]) == 12


def test_any_text_is_read_back_as_it_was_written():
    draw = random.Random(0)
    pieces = [
        *"\n\r\t :#-'\"\\{[|>&*!%,?\0\x85\u2028\ufeff\xa0é😀",
        "1e3",
        "0o7",
        "no",
        "<<",
        "a",
        "~",
    ]
    for _ in range(1000):
        key, text = ("".join(draw.choices(pieces, k=draw.randrange(6))) for _ in range(2))
        data = {"prompt": text, "rows": [{key: text}, text, 1e-7, 1e22, None, True, {}]}
        assert parse_document(to_yaml(data), "shown") == data
