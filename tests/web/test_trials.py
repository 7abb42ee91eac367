"""What an item's page shows of a trial: wrong fields, tools and an environment."""

import pytest

import runband
from runband_service.web.rendering import render
from tests.environments.conftest import counter, install, model  # noqa: F401
from tests.environments.plugins import REACT, job_with, say
from tests.project import trials_of
from tests.servers import running_provider
from tests.strategies.tool_model import call, script
from tests.web.dashboard import Document
from tests.web.lists import replayed


def shown(report):
    """The job's first trial, as the offline report and the item's page both render it."""
    blank = dict.fromkeys(("results", "styles", "styles_hash"), "")
    return render("offline", **blank, job=report.job, sample=[trials_of()[:1]])


@pytest.mark.parametrize(
    ("reply", "marked"),
    [
        ('{"name": "Ann", "home": {"name": "Rome, {EU}", "zip": 1}}', ['"name": "Rome, {EU}"']),
        ("So: {'result': {Name: 'Bo', home: {name: 'Oslo', zip: 2,}}}", ["Name: 'Bo'", "zip: 2"]),
        ('{"name": "Ann", "home": {"name": "Oslo"}}', []),
    ],
)
def test_a_wrong_field_is_marked(project, reply, marked):
    target = {"name": "Ann", "home": {"name": "Oslo", "zip": 1}}
    answer = {"type": "json", "fields": {"name": "text", "home.name": "text", "home.zip": "number"}}
    job = replayed([{"input": "Who?", "target": target, "r": reply}], {"v": "r"}, answer=answer)
    html = shown(runband.run(job))
    parts = html.split('<mark class="wrong">')[1:]
    assert [Document(part.partition("</mark>")[0]).text for part in parts] == marked
    text = Document(html).text
    for name in answer["fields"]:
        assert (f" {name} wrong " in text) == (name in trials_of()[0].failed_fields)


@pytest.mark.usefixtures("counter")
def test_actions_and_observations_come_between_the_calls(project, monkeypatch):
    replies = iter([[call("act", {"input": "add[1]"})], [call("fly", {"input": "up"})], "Done."])
    script(monkeypatch, lambda request: next(replies))
    text = Document(shown(runband.run(job_with(REACT | {"native": True})))).text
    for part in [
        "3 calls",
        "Observation Use add[N].",
        "Call 1 of 3",
        "Action add[1] Observation total 1",
        "Call 2 of 3",
        "failed Result There is no function 'fly'",
        "Call 3 of 3",
        "Reward 0.25",
    ]:
        assert part in text
        text = text.partition(part)[2]


@pytest.mark.usefixtures("counter")
def test_an_episodes_reward_comes_before_its_steps(project, monkeypatch):
    say(monkeypatch, "Action: add[1]", "Action: stop here")
    text = Document(shown(runband.run(job_with()))).text
    assert "wrong Reward 0.25" in text.partition("The environment starts")[0]


@pytest.mark.slow
def test_likelihoods_are_named_and_no_part_of_them_is_taken_for_the_answer(project):
    rows = [{"good": "A dog barks.", "bad": "A dog bark."}]
    dataset = {"items": rows, "input": [], "choices": ["good", "bad"], "target": "good"}
    job = {"dataset": dataset, "answer": "choice", "model": "base/bos", "seeds": 1}
    with running_provider() as provider:
        backend = {"kind": "openai", "base_url": f"{provider.url}/v1", "api": "completions"}
        project.write("runband.yaml", {"backends": {"base": backend}})
        html = shown(runband.run(job | {"variants": {"v": {"strategy": "likelihood"}}}))
    assert "Each choice's log-likelihood" in Document(html).text
    assert "<mark" not in html
