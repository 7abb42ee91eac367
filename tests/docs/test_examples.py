"""The manual's examples, run as they stand."""

import json
import shutil

import pytest

from tests.checks.support_desk import logs, running_desk
from tests.docs.pages import ROOT, ExampleRunner, blocks
from tests.parts import require
from tests.project import eventually
from tests.schedules.helpers import receiving


def test_the_readme_shows_what_the_demo_prints(project):
    [shown] = [text for kind, text in blocks(ROOT / "README.md") if kind == "text"]
    printed = " ".join(project.runband("demo").stdout.split())
    for part in shown.split("…"):
        assert " ".join(part.split()) in printed


@pytest.mark.slow
def test_the_readme_runs_jobs_on_a_service_and_from_a_command(project):
    require(shutil.which("curl"), "Install curl.")
    _, _, service, command = blocks(ROOT / "README.md")
    with ExampleRunner(project.folder) as runner:
        runner.follow(*service)
        *_, report, schedule = runner.printed
        runner.follow(*command)
    assert json.loads(report)["comparisons"][0]["verdict"] == "better"
    assert "02:30" in schedule
    assert "stepwise is better" in runner.printed[-1]


@pytest.mark.slow
def test_the_tutorial_ends_in_an_alert(project, monkeypatch):
    with receiving() as hook:
        monkeypatch.setenv("TEAM_HOOK", hook.url)
        with ExampleRunner(project.folder) as runner:
            for kind, text in blocks(ROOT / "docs/tutorial.md"):
                if kind == "csv":
                    assert (runner.folder / "data.csv").read_text().startswith(text)
                if kind == "text":
                    assert " ".join(text.split()) in " ".join(runner.printed[-1].split())
                runner.follow(kind, text)
            assert eventually(hook.events) == ["regression"]
    assert any("stepwise is better" in text for text in runner.printed)
    assert "+100.0 cut-offs" in " ".join(runner.printed[-1].split())


@pytest.mark.slow
def test_the_support_guide_goes_from_logs_to_an_alert(project):
    tickets = project.write("logs.jsonl", logs(60)).read_text()
    with receiving() as hook, running_desk() as desk, ExampleRunner(project.folder) as runner:
        runner.env["TEAM_HOOK"], runner.typed = hook.url, "y\n" * 45 + "n\n" * 5
        for kind, text in blocks(ROOT / "docs/support.md"):
            assert kind != "jsonl" or text in tickets
            desk.retrieval_is_broken = "exits with 3" in text
            runner.follow(kind, text.replace("http://127.0.0.1:9000", desk.url))
        assert eventually(hook.events) == ["regression"]
    plan, scored, _, labelled, changed, *_, explained = (
        " ".join(t.split()) for t in runner.printed
    )
    assert "Every claim is supported by" in plan
    assert "The judge of grounded is unchecked" in scored
    assert "scores.grounded" in (project.folder / "logs.csv").read_text()
    assert "corrected" in labelled.lower()
    assert "warmer is better on helpful: +50.0 points" in changed
    assert "100.0 points below the baseline on grounded" in explained


@pytest.mark.slow
def test_the_api_from_curl_and_from_python(project):
    require(shutil.which("curl"), "Install curl.")
    project.runband("init")
    [(_, session), *_] = blocks(ROOT / "docs/api.md")
    upload, _, rest = session.partition("\n# ")
    with ExampleRunner(project.folder) as runner:
        runner.follow("sh", upload)
        runner.follow("sh", rest.replace("d3f1…", json.loads(runner.printed[-1])["id"]))
        assert json.loads(runner.printed[-1])["comparisons"][0]["verdict"] == "better"
        python = [text for kind, text in blocks(ROOT / "docs/commands.md") if kind == "python"]
        runner.follow("python", "".join(python))
        assert runner.printed[-1] == "succeeded better\n"
