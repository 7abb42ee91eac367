import re
import signal
from contextlib import closing
from itertools import product

import pytest
import yaml

import runband
from runband.documents.loading import parse_document
from runband.embedded import Embedded
from runband.errors import InputError
from runband.models.optimize import OptimizeOptions
from runband.spec.load import load_job
from runband.templates import Template
from runband.workflows.optimize.instructions import InstructionField, as_yaml, escape_template
from runband.workflows.optimize.search import Optimizer
from runband.workflows.series import Failed, OverBudget, Series, SeriesStopped
from tests.optimize import models
from tests.optimize.models import HELPFUL, SENT, TRICKY, named
from tests.project import job_of, sums


def search(job, proposer=models.rambler, **given):
    SENT.clear()
    loaded, _ = load_job(job)
    options = OptimizeOptions(proposer=named(proposer), **{"rounds": 2, "candidates": 2, **given})
    with closing(Embedded()) as embedded:
        return Optimizer(Series(embedded, loaded.budget), loaded, options, print).run()


def job_for(model, count=60, **changes):
    cot = {"plain": {"strategy": "cot"}}
    return job_of(sums(count), **{"model": named(model), "variants": cot, **changes})


def test_a_real_gain_is_found_from_the_history_and_measured_on_unseen_items(project):
    found = search(job_for(models.teachable, 80), models.learner)
    assert (found.search.winner.instruction, found.search.winner.round) == (HELPFUL, 2)
    assert found.search.variant == {"strategy": "cot", "trigger": HELPFUL}
    assert [(c.variant, c.baseline, c.verdict) for c in found.comparisons] == [
        ("optimized", "plain", "better")
    ]
    cost, whole = found.search.cost, found.search.total_cost
    assert (cost.calls, whole.calls, len(SENT)) == (5 * 40 + 4, 7 * 40 + 4, 7 * 40 + 4)
    assert whole.input_tokens == sum(len(text) // 4 for text in SENT)
    searched, tested = (
        re.findall(r"What is \d+", "".join(part))
        for part in (SENT[: cost.calls], SENT[cost.calls :])
    )
    assert set(searched).isdisjoint(tested)
    assert (len(set(tested)), len(tested)) == (40, 80)
    with closing(Embedded()) as embedded:
        assert not any(job.track for job in embedded.jobs().data)


@pytest.mark.slow
def test_a_lucky_winner_among_equal_prompts_is_unmeasured(project):
    found = search(job_for(models.indifferent, 120), train=20, candidates=15)
    baseline, winner = found.search.history[0], found.search.winner
    assert winner.accuracy >= max(0.7, baseline.accuracy + 0.15)
    assert found.comparisons[0].verdict == "unmeasured"
    assert found.variants[1].accuracy < winner.accuracy - 0.1


@pytest.mark.slow
def test_the_budget_bounds_the_whole_search_and_leaves_room_for_the_verdict(project):
    found = search(job_for(models.indifferent, 40, budget={"calls": 130}), rounds=9)
    assert len(SENT) == found.search.total_cost.calls == 20 + 42 + 21 + 40
    assert (found.search.rounds, found.job.status) == (2, "succeeded")
    assert "ended before round 3" in found.warnings[0]

    found = search(
        job_for(models.teachable, 40, budget={"tokens": 12_000}, max_tokens=20), rounds=30
    )
    spent = found.search.total_cost
    assert 6000 < spent.input_tokens + spent.output_tokens <= 12_000
    assert found.search.rounds < 30


@pytest.mark.slow
def test_a_search_that_stopped_pays_for_nothing_twice(project):
    with pytest.raises(OverBudget, match=r"is 60 calls, and going on takes about 81 calls"):
        search(job_for(models.indifferent, 40, budget={"calls": 60}))
    assert len(SENT) == 20
    first = search(job_for(models.indifferent, 40))
    assert len(SENT) == first.search.total_cost.calls - 20
    again = search(job_for(models.indifferent, 40))
    assert not SENT
    assert again.comparisons == first.comparisons


@pytest.mark.parametrize(
    ("proposer", "kind", "words"),
    [(models.mute, Failed, "no usable instruction"), (models.broken, SeriesStopped, "is away")],
)
def test_without_a_proposal_the_held_out_items_stay_unseen(project, proposer, kind, words):
    with pytest.raises(kind, match=words):
        search(job_for(models.indifferent, 8), proposer)
    assert len(SENT) == 4


CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "What is 1 + 1?"}]
CHATS = {"items": [{"messages": CHAT, "answer": 2}] * 4}


@pytest.mark.parametrize(
    ("changes", "given", "words"),
    [
        ({}, {"variant": "plian"}, "Did you mean 'plain'"),
        ({}, {"train": 60}, "leaves none to test on"),
        ({}, {"train": 2.5}, "a share such as"),
        ({"model": "replay/answer"}, {}, "does not follow instructions"),
        ({"dataset": {"items": sums(3)}}, {}, "at least 4 items"),
        ({"dataset": {"items": sums(1) * 9}}, {}, "all one question"),
        ({"dataset": CHATS, "variants": {"v": {"strategy": "raw"}}}, {}, "own system turns"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(project, changes, given, words):
    with pytest.raises(InputError, match=words):
        search(job_for(models.indifferent) | changes, **given)
    assert not SENT


@pytest.mark.parametrize(
    "variant",
    [
        {"strategy": "cot"},
        {"strategy": "direct"},
        {"strategy": "cot", "style": "math", "baseline": "v"},
        {"strategy": "raw", "prompt": "Q: {{ input }}"},
        {"strategy": "self_consistency", "samples": 2},
        {"strategy": "self_consistency", "samples": 2, "of": {"strategy": "raw", "system": "Hi"}},
        {"strategy": "pipeline", "steps": {"only": "{{ input }}"}},
    ],
)
def test_an_instruction_reaches_the_model_as_text_beside_the_wording_that_was_there(
    project, variant
):
    job = job_of(sums(4), model="sim/water", system="Be exact.", variants={"v": variant})
    held = InstructionField(load_job(job)[0], "v").with_instruction(TRICKY)
    with closing(Embedded()) as embedded:
        before, after = embedded.plan(job | {"variants": {"v": variant, "w": held}}).variants
    sent = "\n".join(turn["content"] for turn in after.first_prompt)
    assert TRICKY in sent
    assert before.first_prompt[0]["content"] in sent
    assert "What is 100 + 11?" in sent


def test_any_mix_of_braces_renders_as_itself():
    for text in map("".join, product("{}%#", repeat=4)):
        assert Template(escape_template(text), ()).render() == text


@pytest.mark.parametrize(
    "text",
    [TRICKY, "1e3", "no", "null", "a: b # c", " a\n\n b \n", "é\x1b\x00\x85\u2028z", "a\u2028b"],
)
def test_the_written_variant_reads_back_as_it_was(text):
    variant = {"strategy": "cot", "trigger": text}
    assert parse_document(as_yaml("v", variant), "best.yaml") == {"variants": {"v": variant}}


@pytest.mark.slow
def test_a_round_that_costs_more_than_foreseen_does_not_eat_the_final_comparison(project):
    job = job_for(models.indifferent, 40, budget={"tokens": 32_000}, max_tokens=20)
    found = search(job, models.verbose, train=30, candidates=4)
    assert (found.search.rounds, found.job.status) == (1, "succeeded")
    assert "might not fit" in found.warnings[0]
    assert sum(len(text) // 4 + 8 for text in SENT) <= 32_000


@pytest.mark.slow
def test_the_starter_job_is_optimized_with_no_flags_and_its_winner_runs(project):
    project.runband("init")
    printed = project.runband("optimize", "job.yaml", "-o", "best.yaml").stdout
    written = (project.folder / "best.yaml").read_text()
    assert printed.endswith(written)
    assert re.search(r"The search cost \d+ calls", printed)
    job = yaml.safe_load((project.folder / "job.yaml").read_text()) | yaml.safe_load(written)
    assert runband.run(job).variants[0].name == "optimized"


@pytest.mark.slow
def test_ctrl_c_then_the_same_command_states_the_providers_own_bill(project, lab):
    provider = lab("--hold-after", 14, concurrency=2, prices={"acc-70": {"input": 1, "output": 4}})
    project.write("job.yaml", job_of(sums(24)))
    with project.start("optimize", "job.yaml", "--rounds", 1) as process:
        provider.wait_until_holding()
        process.send_signal(signal.SIGINT)
        provider.trickle_until(lambda: process.poll() is not None)
        assert "run the command again" in process.stderr.read()
    provider.release()
    assert process.returncode == 130
    found, ledger = project.json("optimize", "job.yaml", "--rounds", 1), provider.stats()
    bill = found["search"]["total_cost"]
    assert (ledger["repeated"], ledger["answered"]) == (0, bill["calls"])
    dollars = (ledger["input_tokens"] + 4 * ledger["output_tokens"]) / 1e6
    assert bill["spent_usd"] < bill["cost_usd"] == pytest.approx(dollars)
    assert found["comparisons"][0]["verdict"] == "unmeasured"
