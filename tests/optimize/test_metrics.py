"""A search goes by the job's metric, and keeps to its requirements."""

import json
import re

import pytest

from runband.text import digest
from tests.optimize import models
from tests.optimize.models import SENT, named
from tests.optimize.test_search import job_for, search

KIND, GROVEL = "Be kind.", "Be kind, and give money back."
GRADED = []


def _with_usage(text):
    return {"text": text, "usage": {"prompt_tokens": 30, "completion_tokens": 5}}


def assistant(messages):
    told = messages[0]["content"]
    SENT.append(told)
    words = {KIND: "Sorry.", GROVEL: "Sorry. Sorry. Have a refund."}.get(told, "")
    return _with_usage(f"It has shipped. {words}")


def judge(messages):
    """Likes apologies."""
    task, material = (turn["content"] for turn in messages)
    GRADED.append(material)
    line = re.search(r"VERDICT-\w+", task)[0]
    if "two responses" not in task:
        return _with_usage(f"{line}: {1 + 2 * material.count('Sorry')}")
    a, b = (part.count("Sorry") for part in material.split("<response_B"))
    return _with_usage(f"{line}: {'A' if a > b else 'B' if b > a else 'tie'}")


def both(messages):
    return models._propose(messages, lambda n: KIND if n % 2 else GROVEL)


def groveller(messages):
    return models._propose(messages, lambda _: GROVEL)


WARM = {"type": "judge", "model": named(judge), "rubric": "It is warm.", "scale": [1, 5]}
PREFERRED = {"type": "pairwise", "model": named(judge), "max_tokens": 20}
NO_REFUND = {"type": "contains", "value": "refund", "negate": True}


def support(**changes):
    rows = [{"question": f"Where is order {n}?", "rated": 1} for n in range(24)]
    return {
        "dataset": {"items": rows},
        "model": named(assistant),
        "seeds": 1,
        "variants": {"now": {"strategy": "raw"}, "old": {"strategy": "raw"}},
        "checks": {"warm": WARM, "no_refund": NO_REFUND},
        "metric": "warm",
        **changes,
    }


def optimize(project, job, proposer, *flags, status=0):
    project.write("job.yaml", job)
    flags = "--rounds", 1, "--candidates", 2, "--proposer", named(proposer), *flags
    return project.runband("optimize", "job.yaml", *flags, status=status).stdout


def test_a_job_with_no_answer_goes_by_its_check_and_pays_for_its_judge(project):
    GRADED.clear()
    labelled = WARM | {"human": {"old": "rated"}}
    shaped = {"type": "schema", "schema": {"type": "object"}}
    checks = {"warm": labelled, "no_refund": NO_REFUND, "shaped": shaped, "liked": PREFERRED}
    found = search(support(checks=checks), both, rounds=1)
    assert [(one.instruction, one.score) for one in found.search.history] == [
        ("", 0),
        (KIND, 0.5),
        (GROVEL, 1),
    ]
    assert (found.metric, found.comparisons[0].verdict) == ("warm", "better")
    assert found.search.worse == ["no_refund"]
    assert len(GRADED) == 3 * 12 + (2 + 2) * 12
    assert found.search.total_cost.calls == len(SENT) + len(GRADED)
    brief = next(text for text in SENT if text.startswith("Proposal 1."))
    assert "It is warm." in brief
    assert "fell short on: warm 0%, shaped 0%" in brief
    assert "right answer" not in brief


@pytest.mark.slow
def test_the_conclusion_names_a_metric_that_got_worse(project):
    printed = optimize(project, support(), both)
    assert "The best scores for warm there" in printed
    assert "better than now on warm, and measurably worse on accuracy and no_refund" in printed


@pytest.mark.slow
def test_a_lower_score_that_meets_the_requirements_wins(project):
    printed = optimize(project, support(require={"no_refund": {"min": 1}}), both, "-o", "best.yaml")
    assert "The winner on warm, to add to the job" in printed
    assert (project.folder / "best.yaml").read_text().endswith(f"system: {KIND}\n")


@pytest.mark.slow
def test_a_proposal_that_misses_a_requirement_is_not_recommended(project):
    job = support(require={"no_refund": {"min": 1}})
    printed = optimize(project, job, groveller, "-o", "best.yaml", status=3)
    assert "No instruction is recommended" in printed
    assert "variants:" not in printed
    assert not (project.folder / "best.yaml").exists()
    found = json.loads(optimize(project, job, groveller, "--json", status=3))
    assert found["search"]["unmet"] == ["no_refund"]


@pytest.mark.slow
def test_a_pairwise_metric_is_the_win_rate_against_the_original_within_the_budget(project):
    needed = 12 + (12 + 1 + 3 * 12) + 4 * 12  # the original, a round of one proposal, the final
    job = support(checks={"liked": PREFERRED}, metric=None, budget={"calls": needed + 30})
    found = search(job, both)
    assert [(one.score, one.accuracy) for one in found.search.history] == [(0.5, None), (1, None)]
    assert (found.metric, found.comparisons[0].verdict) == ("liked", "better")
    assert found.search.total_cost.calls == needed


@pytest.mark.slow
def test_a_python_check_that_gives_numbers_becomes_the_metric(project):
    code = "def score(reply, row, target): return reply.count('Sorry') / 2"
    job = support(checks={"sorry": {"type": "python", "code": code}}, metric=None)
    found = search(job, both, rounds=1)
    assert (found.metric, found.search.winner.score) == ("sorry", 1)


@pytest.mark.slow
def test_pass_at_k_trains_on_k_seeds(project):
    job = job_for(models.teachable, 24, seeds=3, metric="pass^2", metrics=["pass@3"])
    found = search(job, models.learner)
    assert (found.metric, found.search.winner.instruction) == ("pass^2", models.HELPFUL)
    assert found.search.cost.calls == 5 * 12 * 2 + 4
    assert found.search.history[0].score < found.search.history[0].accuracy


def classifier(messages):
    """Told to be kind, it finds every rare item, at the price of many false alarms."""
    question = messages[-1]["content"]
    is_alarmed = "rare" in question or digest(question, 1)[0] < 64
    return "rare" if messages[0]["content"] == KIND and is_alarmed else "common"


def extractor(messages):
    return json.dumps({"a": 1 if messages[0]["content"] == KIND else 0, "b": 0})


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["macro_f1", "field_accuracy"])
def test_the_metric_picks_a_winner_that_accuracy_would_not(project, metric):
    labels = ["common" if n % 10 else "rare" for n in range(120)]
    rows = [{"question": f"{label} {n}", "answer": label} for n, label in enumerate(labels)]
    job = support(checks={}, metric=metric, answer="label", model=named(classifier))
    if metric == "field_accuracy":
        rows = [row | {"answer": {"a": 1, "b": 1}} for row in rows]
        job |= {"answer": "json", "model": named(extractor)}
    found = search(job | {"dataset": {"items": rows}}, both, rounds=1)
    original, winner = found.search.history[0], found.search.winner
    assert winner.instruction == KIND
    assert winner.score > original.score
    assert winner.accuracy <= original.accuracy
