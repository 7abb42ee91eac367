"""A reward among a job's other keys and commands."""

import shutil
from io import StringIO

import pytest
from rich.console import Console

import runband
from runband_cli.render.trials import print_trials
from tests.environments.plugins import REACT, Counter, job_with, say
from tests.project import trials_of
from tests.strategies.jobs import plan
from tests.strategies.tool_model import script

FINISH = "Action: finish[]"
COT = {"strategy": "cot"}
LENGTH = {"type": "length", "min_words": 1}


@pytest.fixture
def adds_two(counter, monkeypatch):
    say(monkeypatch, "Action: add[2]", FINISH)


@pytest.mark.parametrize(
    ("job", "error"),
    [
        (job_with(answer="number"), "answer: variant 'agent' has an environment"),
        (job_with(COT), "variants.agent: 'answer: reward' needs"),
        (job_with({"strategy": "react"}), "variants.agent: 'answer: reward' needs"),
        (job_with(COT, answer="number", metric="reward"), "needs 'answer: reward'"),
        (job_with(REACT | {"environment": "countr"}), "environment: .* Did you mean 'counter'"),
        (job_with(REACT | {"environment": "partial"}), "has no method reward"),
        *(
            (job_with(variant), "variants.agent: a trial plays one episode")
            for variant in (
                {"strategy": "self_consistency", "of": REACT},
                {"strategy": "best_of", "of": REACT},
                {"strategy": "escalate", "then": REACT},
                {"strategy": "decompose", "handlers": {"do": REACT}},
                {"strategy": "pipeline", "steps": {"one": REACT, "two": REACT}},
            )
        ),
        (job_with({"strategy": "route", "branches": {"a": REACT, "b": COT}}), "every trial"),
        (job_with(probes="distractor"), "probes: a probe watches"),
        (job_with(checks={"reward": LENGTH}), "checks.reward: "),
        (job_with(checks={"m": {"type": "match", "answer": "reward"}}), "not in a reply"),
        (job_with(REACT | {"examples": {"dataset": "a.jsonl"}}), "each is an episode"),
    ],
)
def test_what_has_no_sound_meaning_is_refused(counter, project, job, error):
    project.write("a.jsonl", [{"question": "Count."}])
    with pytest.raises(runband.InputError, match=error):
        plan(job)


@pytest.mark.parametrize(
    "variant",
    [
        {"strategy": "route", "by": "target", "branches": {"4": REACT}},
        {"strategy": "pipeline", "steps": {"plan": "Plan for {{ input }}", "act": REACT}},
    ],
)
def test_an_episode_may_end_a_route_or_a_pipeline(adds_two, variant):
    runband.run(job_with(variant))
    assert trials_of()[0].scores == {"reward": 0.5}


@pytest.mark.parametrize("named", [{}, {"target": "target"}])
def test_the_whole_row_goes_to_the_environment_and_only_the_input_to_the_model(
    adds_two, model, named
):
    hidden = {"options": ["SECRET", "HIDDEN"], "context": "The SECRET is under the mat."}
    rows = [{"question": "Count.", "target": n, **hidden} for n in (2, 4)]
    report = runband.run(job_with(dataset={"items": rows, **named}))
    assert [trial.scores["reward"] for trial in trials_of()] == [1, 0.5]
    assert "SECRET" not in str([request.messages for request in model.requests])
    assert not [each for each in report.warnings if "never sent" in each or "cluster" in each]


def test_an_example_is_shown_as_it_is_written(counter, project, model, monkeypatch):
    project.write("a.jsonl", [{"question": "Count to 1.", "episode": "Action: add[1]"}])
    say(monkeypatch, FINISH)
    examples = {"dataset": "a.jsonl", "chain": "episode", "count": 1}
    runband.run(job_with(REACT | {"examples": examples}))
    assert model.requests[0].messages[1] == {"role": "assistant", "content": "Action: add[1]"}


@pytest.mark.slow
def test_the_reward_decides_verdicts_and_requirements_and_is_exported(
    counter, project, monkeypatch
):
    script(monkeypatch, lambda request: "Action: add[1]")
    variants = {"short": REACT | {"max_steps": 1}, "long": REACT | {"max_steps": 3}}
    job = job_with(targets=[4] * 12, variants=variants, require={"reward": {"min": 0.5}})
    by_accuracy = runband.run(job)
    assert [each.meets_requirements for each in by_accuracy.variants] == [False, True]
    assert "set 'metric: reward'" in " ".join(by_accuracy.warnings)
    (comparison,) = runband.run(job | {"metric": "reward"}).comparisons
    assert (comparison.verdict, comparison.difference) == ("better", 0.5)
    assert [row["scores.reward"] for row in runband.rows()[:2]] == [0.25, 0.75]
    assert len(project.runband("items", "last", "--flipped").stdout.splitlines()) == 24
    print_trials(trials_of()[1:2], Console(file=(shown := StringIO())))
    assert all(text in shown.getvalue() for text in ("reward: 0.75", "add[1]", "total 3"))
    assert "scores episodes" in project.runband("export", "last", "-o", "a", status=2).stderr


def test_a_suite_takes_the_mean_reward(adds_two):
    job = job_with(metric="reward")
    tasks = {str(n): {"dataset": job_with(targets=[n])["dataset"]} for n in (2, 4)}
    del job["dataset"]
    (variant,) = runband.run(job | {"tasks": tasks}).variants
    assert {each.name: each.value for each in variant.metrics}["reward"] == 0.75


def test_a_changed_goal_is_another_item(adds_two, project):
    old, new = (runband.run(job_with(targets=each)).job.id for each in ([2, 4], [2, 8]))
    assert project.json("compare", old, new)["comparisons"][0]["items_changed"] == 1


def test_rescoring_replays_the_actions_with_no_call(adds_two, project, model, monkeypatch):
    runband.run(job_with())
    project.write("fixed.jsonl", job_with(targets=[2])["dataset"]["items"])
    project.runband("rescore", "last", "--dataset", "fixed.jsonl")
    assert trials_of()[0].scores == {"reward": 1}
    monkeypatch.setattr(Counter, "reward", lambda _: 0.125)
    project.runband("rescore", "last", "--answer", "reward")
    assert trials_of()[0].scores == {"reward": 0.125}
    assert len(model.requests) == 2
    refusal = project.runband("rescore", "last", "--answer", "number", status=2).stderr
    assert "has an environment" in refusal


def test_a_job_outlives_its_plugin(adds_two, project, install):
    runband.run(job_with(targets=(4, 0)))
    shutil.rmtree(project.folder / "site/counters-1.dist-info")
    install("other", {})
    assert project.json("report", "last")["variants"][0]["metrics"][1]["value"] == 0.5
    assert runband.rows()[0]["scores.reward"] == 0.5
    assert "needs a plug-in" in project.runband("resume", "last", status=2).stderr


def test_a_check_of_another_job_may_still_be_named_reward(model):
    runband.run(job_with(COT, answer="number", checks={"reward": LENGTH}, metric="reward"))
    assert trials_of()[0].scores == {"reward": 1}
