import csv
import io
import json
import os
import re
import subprocess
import sys

import pytest

import runband
from tests.project import job_of, sums

ROWS = [
    {"id": "same", "input": "q1", "target": "1", "old": "1", "new": "1"},
    {
        "id": "gained",
        "input": "=HYPERLINK(1)",
        "target": "-2",
        "old": "@SUM(9)\x1b[2J",
        "new": "-2",
    },
]
VARIANTS = {name: {"strategy": "raw", "model": f"replay/{name}"} for name in ("old", "new")}


def test_a_job_at_its_budget_is_told_the_flag_that_raises_it(project):
    job = project.write("job.yaml", job_of(sums(4), model="sim/water", budget={"tokens": 1}))
    advice = r"runband resume j\w+ --budget-tokens"
    assert re.search(advice, project.runband("run", job, status=4).stderr)
    assert re.search(advice, project.runband("jobs").stdout)


def test_demo_shows_on_one_screen_where_steps_pay_and_where_they_only_cost(project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    done = project.runband("demo")
    assert re.search(r"^variant +bills +tickets +mean", done.stdout, re.MULTILINE)
    assert re.search(r"^stepwise +\S+ better +\S+ unmeasured ", done.stdout, re.MULTILINE)
    assert "Warning: In every task: The results come from the simulator" in done.stdout
    lines = (done.stdout + done.stderr).splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80  # the shell's prompt takes the last
    report, replies, _ = (each.split() for each in re.findall(": +runband (.*)", done.stderr))
    full = project.runband(*report).stdout
    assert set(done.stdout.splitlines()) < set(full.splitlines())
    assert "stepwise" in project.runband(*replies).stdout


@pytest.mark.slow
def test_demo_as_json_is_a_report_for_each_task(project):
    assert [each["job"]["name"] for each in project.json("demo")] == ["bills", "tickets"]


@pytest.mark.slow
def test_what_init_writes_plans_and_runs_and_is_never_overwritten(project):
    project.runband("init", "my evals")
    assert "First prompt of" in project.runband("plan", "my evals/job.yaml").stdout
    assert project.json("run", "my evals/job.yaml")["job"]["status"] == "succeeded"
    assert "already exists" in project.runband("init", "my evals", status=2).stderr


def test_a_first_run_spares_slow_imports_and_closes_its_database(project):
    project.write("job.yaml", job_of(ROWS, variants=VARIANTS))
    probe = """import atexit, gc, sys, runband_cli.main
atexit.register(lambda: print(gc.isenabled(), *sys.modules, file=sys.stderr))
runband_cli.main.main()"""
    home = project.folder / "new"
    env = {**os.environ, **project.env, "RUNBAND_HOME": str(home)}
    command = [sys.executable, "-c", probe, "run", "job.yaml"]
    done = subprocess.run(command, cwd=project.folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    is_collecting, *loaded = done.stderr.splitlines()[-1].split()
    assert is_collecting == "True"
    slow = {"alembic", "babel", "celery", "fastapi", "psycopg", "urllib3", "wasmtime"}
    assert not slow & set(loaded)
    assert [file.name for file in home.glob("runband.db*")] == ["runband.db"]


def test_help_imports_nothing_heavy():
    probe = "import sys, runband_cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert not {"numpy", "pydantic", "sqlalchemy", "aiohttp", "jinja2"} & set(loaded)


def test_reports_in_each_format(project):
    report = runband.run(job_of(ROWS, variants=VARIANTS))
    as_json = project.runband("report", report.job.id, "--format", "json").stdout
    assert runband.Report.model_validate_json(as_json) == report
    assert "| new" in project.runband("report", "last", "--format", "markdown").stdout
    assert "new is unmeasured" in project.runband("report", "last").stdout


def test_items_are_filtered_and_their_text_stays_text(project):
    runband.run(job_of(ROWS, variants=VARIANTS))
    flipped = [
        json.loads(line)
        for line in project.runband("items", "last", "--flipped").stdout.splitlines()
    ]
    assert [(t["item_id"], t["variant"], t["outcome"]) for t in flipped] == [
        ("gained", "old", "wrong"),
        ("gained", "new", "correct"),
    ]
    assert {"messages", "reply", "usage", "seconds"} <= flipped[0]["calls"][0].keys()
    assert project.json("items", "last", "--variant", "new", "--outcome", "wrong") == []

    sheet = project.runband("items", "last", "--format", "csv", "--outcome", "wrong").stdout
    (row,) = csv.DictReader(io.StringIO(sheet))
    assert (row["input"], row["target"], row["reply"][:5]) == ("'=HYPERLINK(1)", "-2", "'@SUM")
    assert "@SUM(9)\\x1b[2J" in project.runband("items", "last", "--format", "text").stdout


@pytest.mark.slow
def test_jobs_compare_rescore_and_delete(project):
    old = runband.run(job_of(ROWS, model="replay/old", name="first", tags={"commit": "abc"})).job.id
    new = runband.run(job_of([ROWS[1], {**ROWS[0], "target": "5"}], model="replay/new")).job.id
    (comparison,) = project.json("compare", old, "last")["comparisons"]
    assert (comparison["gained"], comparison["items_shared"], comparison["items_changed"]) == (
        1,
        1,
        1,
    )
    rescored = project.json("rescore", new, "--answer", "{type: number, tolerance: 4}")
    assert rescored["variants"][0]["accuracy"] == 1
    assert [job["id"] for job in project.json("jobs", "--tag", "commit=abc")] == [old]
    project.runband("delete", new)
    assert [job["id"] for job in project.json("jobs")] == [rescored["job"]["id"], old]
    assert "first" in project.runband("jobs").stdout


@pytest.mark.slow
def test_only_the_report_reaches_standard_output(project):
    project.write(
        "noisy.py",
        "import os\nprint('loading')\n"
        "def ask(messages):\n    os.write(1, b'as a C library would')\n    return '111'\n",
    )
    job = project.write("job.yaml", job_of(sums(1), model="python/noisy:ask"))
    (variant,) = project.json("run", job, process=True)["variants"]
    assert (variant["accuracy"], variant["input_tokens"], variant["cost_usd"]) == (1, None, None)


@pytest.mark.parametrize(
    ("files", "arguments", "cause"),
    [
        ({}, ["run", "absent.yaml"], "absent.yaml"),
        ({"job.yaml": "variants: [1"}, ["run", "job.yaml"], "line 1"),
        (
            {"job.yaml": job_of([], dataset="gone.csv", model="sim/water")},
            ["run", "job.yaml"],
            "gone.csv",
        ),
        (
            {
                "job.yaml": job_of([], dataset="d.jsonl", model="sim/water"),
                "d.jsonl": '{"input": "q", "target": 1}\n{"in\n',
            },
            ["run", "job.yaml"],
            "line 2",
        ),
        ({"job.yaml": job_of(sums(1), model="smi/water")}, ["run", "job.yaml"], "'sim'"),
        ({"job.yaml": job_of(sums(1))}, ["run", "job.yaml", "--detach"], "RUNBAND_SERVER"),
        ({}, ["report", "last"], "no jobs yet"),
        ({}, ["resume", "j123"], "no job 'j123'"),
    ],
)
def test_bad_input_exits_2_with_one_message(project, files, arguments, cause):
    for name, content in files.items():
        project.write(name, content)
    result = project.runband(*arguments, "--json", status=2)
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1
    assert cause in result.stderr


def test_a_key_is_stored_and_shown_nowhere(project, lab):
    secret = "sk-test-0123456789abcdef"
    lab("--faults", 0.3, api_key_env="LAB_KEY")
    project.env["LAB_KEY"] = secret
    result = project.runband("run", project.write("job.yaml", job_of(sums(30), retries=0)))
    assert secret not in result.stdout + result.stderr
    kept = [
        path.read_bytes() for path in (project.folder / ".runband").rglob("*") if path.is_file()
    ]
    assert any(b"What is 100" in content for content in kept)
    assert not any(secret.encode() in content for content in kept)
