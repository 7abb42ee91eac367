"""Each command in a new process, where nothing that it needs has been imported for it."""

import os
import re
import shlex
import shutil
from unittest import mock

import pytest

from tests.compatibility.surface import commands
from tests.project import Project, environment_without_settings, job_of, sums
from tests.schedules.helpers import YEARLY
from tests.servers import running_provider

JOB = job_of(sums(12), variants={"steps": {"strategy": "cot"}})
PAUSES = job_of(sums(12), budget={"calls": 1})
ARGUMENTS = {
    "demo": "",
    "init": "new",
    "strategies": "",
    "schema": "",
    "plan": "job.yaml",
    "run": "job.yaml",
    "follow": "last",
    "optimize": "job.yaml --rounds 1 --candidates 1 --train 6",
    "jobs": "",
    "show": "last",
    "report": "last",
    "items": "last",
    "compare": "last last",
    "rescore": "last --answer number",
    "label": "last",
    "export": "last",
    "cancel": "last",
    "resume": "last --budget-calls 99",
    "delete": "last",
    "usage": "",
    "budget": "last --budget-calls 99",
    "migrate": "",
    "datasets list": "",
    "datasets push": "more rows.jsonl",
    "datasets delete": "sums",
    "schedules list": "",
    "schedules apply": "n.yaml",
    "schedules show": "n",
    "schedules run": "n",
    "schedules history": "n",
    "schedules explain": "n",
    "schedules create": f"m last --cron '{YEARLY}'",
    "schedules pause": "n",
    "schedules resume": "n",
    "schedules pin": "n last",
    "schedules delete": "n",
    "keys create": "second",
    "keys list": "",
    "keys revoke": "first",
}


def test_no_command_is_left_out():
    groups, long_running = (
        {"", "datasets", "schedules", "keys"},
        {"serve", "worker"},
    )  # see tests/fleet
    names = {name.removeprefix("runband").strip() for name in commands()}
    assert names - groups - long_running == ARGUMENTS.keys()


def fill(project):
    """Give every command something to work on."""
    project.write("job.yaml", JOB)
    project.runband("schedules", "apply", project.write("n.yaml", {"cron": YEARLY, "job": JOB}))
    for _ in range(2):  # a baseline, and a run to explain
        project.runband("schedules", "run", "n")
    project.runband("keys", "create", "first")
    project.runband("datasets", "push", "sums", project.write("rows.jsonl", sums(2)))


@pytest.fixture(scope="module")
def used_folder(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("used"))
    with running_provider() as provider:
        project.use(provider)
        with mock.patch.dict(os.environ, environment_without_settings(), clear=True):
            fill(project)
        yield project.folder


@pytest.mark.slow
@pytest.mark.parametrize("command", ARGUMENTS)
def test_a_command_works_in_a_new_process(project, used_folder, command):
    shutil.copytree(used_folder, project.folder, dirs_exist_ok=True)
    if command in ("cancel", "resume", "delete"):
        project.runband("run", project.write("job.yaml", PAUSES), status=4)
    done = project.runband(*command.split(), *shlex.split(ARGUMENTS[command]), process=True)
    assert done.stdout or done.stderr


@pytest.mark.slow
def test_a_plain_run_imports_nothing_that_only_other_work_needs(project, lab, monkeypatch):
    lab()
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = project.runband("run", project.write("job.yaml", JOB), process=True)
    imported = set(re.findall(r"(?m)^import time:.*\| +(\S+)$", done.stderr))
    assert "runband.engine.local" in imported
    unneeded = {"chardet", "runband.probes.placement", "runband.regression.detect"}
    assert not imported & unneeded
