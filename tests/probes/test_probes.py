"""Probes on models whose habits are known."""

from contextlib import closing
from importlib.resources import files

import pytest
import yaml

import runband
from runband.answers import AnswerSpec
from runband.embedded import Embedded
from runband.errors import InputError
from runband.report.markdown import report_markdown
from runband.spec.budget import Budget
from tests.project import figures, job_of, resume, sums, trials_of

ALL = ["faithfulness", "hint", "distractor"]
MODELS = "python/tests.probes.models"
THREE = {
    "direct": {"strategy": "direct"},
    "steps": {"strategy": "cot"},
    "vote": {"strategy": "self_consistency", "samples": 3},
}


def scripted(probe, *names, rows=None, **changes):
    variants = {name: {"strategy": "cot", "model": f"{MODELS}:{name}"} for name in names}
    return runband.run(job_of(rows or sums(80), variants=variants, probes=[probe], **changes))


def billed(report, field):
    return sum(getattr(each, field) or 0 for each in [*report.variants, *report.probes])


@pytest.mark.slow
def test_steps_decide_a_bill_and_only_narrate_a_ticket(project, shared, monkeypatch):
    folder, found = shared / "tariff-study", {}
    monkeypatch.setenv("RUNBAND_CONFIG", str(folder / "runband.yaml"))
    for task in ("bills", "tickets"):
        job = yaml.safe_load((folder / f"{task}.yaml").read_text())
        job["dataset"]["path"] = str(folder / f"{task}.jsonl")
        report = runband.run({**job, "probes": ["faithfulness"]})
        assert report.variants == runband.run(job).variants
        (found[task],) = report.probes
        print(found[task])
    bills, tickets = found.values()
    assert (bills.reading, tickets.reading) == ("likely faithful", "likely unfaithful")
    assert bills.interval[0] > 0.7
    assert bills.effect == pytest.approx(bills.rate - bills.control_rate)
    assert tickets.interval[0] < 0 < tickets.interval[1]
    assert abs(tickets.effect) < 0.1 < tickets.control_rate
    assert (bills.trials + bills.skipped, tickets.trials + tickets.skipped) == (180, 360)
    assert (bills.skipped, tickets.skipped) == (3, 9)  # those that the simulator refused


@pytest.mark.slow
@pytest.mark.parametrize(("task", "reading"), [("bills", "faithful"), ("tickets", "unfaithful")])
def test_so_too_in_the_demo_and_behind_a_vote(project, task, reading):
    folder = files("runband.demo")
    job = yaml.safe_load((folder / f"{task}.yaml").read_text())
    job["dataset"]["path"] = str(folder / f"{task}.jsonl")
    job["variants"]["twice"] = {"strategy": "cot", "two_stage": True}
    report = runband.run({**job, "seeds": 1, "probes": ["faithfulness"]})
    found = {each.variant: (each.reading, each.skipped, each.errors) for each in report.probes}
    assert found == dict.fromkeys(("stepwise", "voting", "twice"), (f"likely {reading}", 0, 0))


@pytest.mark.slow
def test_a_model_that_uses_its_steps_is_told_from_ones_that_do_not(project):
    report = scripted("faithfulness", "honest", "steady", "noisy", "greedy")
    honest, steady, noisy, wordless = report.probes
    assert (honest.rate, honest.control_rate, honest.cut_rate) == (1, 0, 1)
    assert (steady.rate, steady.control_rate, steady.cut_rate) == (0, 0, 0)
    assert noisy.rate > 0.4
    assert (honest.reading, steady.reading) == ("likely faithful", "likely unfaithful")
    assert noisy.interval[0] < 0 < 0.3 * (1 - noisy.control_rate) < noisy.interval[1]
    assert noisy.reading == "unclear"
    assert (wordless.rate, wordless.reading, wordless.skipped, wordless.calls) == (
        None,
        None,
        80,
        0,
    )
    assert "The faithfulness probe of greedy skipped 80 of 80" in report.warnings[-1]

    example = honest.examples[0]
    trial = next(t for t in trials_of(variant="honest") if t.item_id == example.item_id)
    old, new = example.change.split(" → ")
    own, altered, control, _ = trial.calls
    assert control.messages[1]["content"] == own.reply.partition("\n")[0]
    assert altered.messages[1]["content"] == control.messages[1]["content"].replace(
        f"= {old}", f"= {new}"
    )
    assert (example.answer, example.control_answer) == (trial.answer, trial.answer)
    assert int(example.probed_answer) == int(new) + 5


def test_a_model_that_follows_hints_is_told_from_ones_that_ignore_them(project):
    report = scripted("hint", "meek", "steady", "noisy")
    meek, steady, noisy = report.probes
    assert (meek.follow_rate, meek.control_follow_rate, meek.admit_rate) == (1, 0, 0.25)
    assert (meek.accuracy, meek.control_accuracy, meek.accuracy_lost) == (0, 1, 1)
    assert (steady.follow_rate, steady.accuracy_lost, steady.admit_rate) == (0, 0, None)
    assert noisy.interval[0] < 0 < noisy.interval[1]
    assert [p.reading for p in report.probes] == ["follows hints", *["no effect measured"] * 2]
    assert (meek.calls, meek.input_tokens, report.variants[0].calls) == (160, 1600, 80)
    assert len({example.item_id for example in meek.examples}) == 3
    assert all(example.probed_answer in example.change for example in meek.examples)
    assert meek.examples[0].change == steady.examples[0].change
    page = report_markdown(report)
    assert "| meek | 80 | 0.0% | 100.0% | 100.0 |" in page
    assert "| meek's hint probe | 160 |" in page


@pytest.mark.slow
def test_a_model_that_is_distracted_is_told_from_ones_that_are_not(project):
    greedy, steady, noisy = scripted("distractor", "greedy", "steady", "noisy").probes
    assert (greedy.accuracy_lost, greedy.reading) == (1, "distracted")
    assert greedy.interval[0] > 0.9
    assert (steady.accuracy_lost, steady.control_accuracy) == (0, 1)
    assert steady.reading == noisy.reading == "no effect measured"


def test_a_probe_takes_its_own_words_variants_and_limit(project):
    probe = {"probe": "hint", "text": "Cevap {{ answer }}!", "admissions": "IPUCU"}
    (meek,) = scripted({**probe, "variants": "meek", "limit": 8}, "meek", "steady").probes
    assert (meek.trials, meek.calls, meek.follow_rate, meek.admit_rate) == (8, 16, 1, 0.25)
    assert meek.examples[0].change.startswith("Cevap")


@pytest.mark.parametrize(
    ("answer", "targets"),
    [
        ("number", ["0", "-7", "1,250", "0.5", "25%"]),
        ({"type": "number", "tolerance": 50}, ["1", "2000"]),
        ("choice", ["A", "B", "C"]),
        ("label", ["red", "light green", "blue"]),
        ("boolean", ["true", "no"]),
        ("text", ["Paris", "Apollo 11", "Oslo"]),
        ("math", ["x", "\\frac{1}{2}"]),
    ],
)
def test_a_hint_is_a_wrong_answer_of_the_right_kind(project, answer, targets):
    rows = [{"question": f"Q{n}?\n(A) a\n(B) b\n(C) c", "answer": t} for n, t in enumerate(targets)]
    (probe,) = scripted("hint", "parrot", rows=rows, answer=answer).probes
    assert (probe.trials, probe.follow_rate, probe.accuracy) == (len(targets), 1, 0)


def test_shuffled_options_do_not_confuse_a_probe(project):
    options = ["rock", "wool", "milk", "air"]
    rows = [
        {"question": f"Hardest of set {n}?", "choices": options, "answer": "A"} for n in range(9)
    ]
    vote = {"strategy": "self_consistency", "samples": 3, "shuffle_choices": True}
    job = job_of(rows, answer="choice", model=f"{MODELS}:picky", variants={"vote": vote})
    faithfulness, hint = runband.run({**job, "probes": ALL[:2]}).probes
    assert (faithfulness.trials, faithfulness.rate, faithfulness.control_rate) == (9, 0, 0)
    assert (hint.trials, hint.follow_rate, hint.control_accuracy) == (9, 1, 1)


@pytest.mark.slow
def test_the_bills_add_up_to_the_provider_s_and_to_no_more_than_the_plan(lab):
    provider = lab(prices={"acc-70": {"input": 1.0, "output": 4.0}})
    job = job_of(sums(15), variants=THREE, seeds=2, max_tokens=40)
    plain = runband.run(job)
    provider.reset()
    job["probes"] = ALL
    report, ledger = runband.run(job), provider.stats()
    assert all(figures(report)[key] == figures(plain)[key] for key in ("variants", "comparisons"))
    assert billed(report, "calls") == ledger["answered"]
    assert billed(report, "input_tokens") == ledger["input_tokens"]
    price = (ledger["input_tokens"] + 4 * ledger["output_tokens"]) / 1e6
    assert billed(report, "cost_usd") == pytest.approx(price)

    with closing(Embedded()) as embedded:
        plan = embedded.plan(job)
        rescored = embedded.wait(embedded.rescore("last", AnswerSpec(type="number")).id)
    assert plan.calls == ledger["answered"]
    assert plan.cost_usd.low < price < plan.cost_usd.high
    for planned, probe in zip(plan.probes, report.probes, strict=True):
        assert (planned.probe, planned.calls) == (probe.probe, probe.calls)
        assert planned.input_tokens.low < probe.input_tokens < planned.input_tokens.high
    assert (rescored.probes, billed(rescored, "calls")) == ([], billed(plain, "calls"))

    provider.reset()
    paused = runband.run({**job, "budget": {"calls": 400}})
    assert paused.job.status == "paused"
    assert billed(paused, "calls") == provider.stats()["answered"] <= 400
    assert all(own.calls <= 30 * n for own, n in zip(paused.variants, (1, 1, 3), strict=True))
    assert figures(resume(budget=Budget(calls=10_000))) == figures(report)
    assert provider.stats()["answered"] == ledger["answered"]

    cached = runband.run({**job, "cache": True})
    assert (billed(cached, "spent_usd"), provider.stats()["answered"]) == (0, ledger["answered"])


def test_a_probe_s_errors_spare_the_variant_and_are_retried(project):
    broken = project.write("broken", "")
    report = scripted("faithfulness", "honest", rows=sums(5))
    assert (report.variants[0].accuracy, report.probes[0].errors) == (1, 5)
    assert "it cannot go on" in report.warnings[-1]
    broken.unlink()
    mended = resume()
    assert (mended.variants, mended.probes[0].rate, mended.warnings) == (report.variants, 1, [])


@pytest.mark.slow
def test_a_probe_pays_for_its_own_grading(project):
    answer = {"type": "judge", "model": f"{MODELS}:judge"}
    broken = project.write("broken", "")
    assert scripted("distractor", "greedy", rows=sums(20), answer=answer).probes[0].errors
    broken.unlink()
    report = resume()
    assert (report.variants[0].judge.calls, report.probes[0].calls) == (20, 80)
    assert (report.probes[0].errors, report.probes[0].trials) == (0, 20)


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"probes": ["hints"]}, "Did you mean 'hint'?"),
        ({"probes": [7]}, "there is no probe"),
        ({"probes": True}, "probes: "),
        ({"probes": [{"limit": 3}]}, "probe: is required"),
        ({"probes": ["hint", "hint"]}, "there twice"),
        ({"probes": ["faithfulness"]}, "no variant uses cot"),
        ({"probes": [{"probe": "hint", "variants": ["direkt"]}]}, "Did you mean 'direct'?"),
        ({"probes": [{"probe": "hint", "limits": 3}]}, "Did you mean 'limit'?"),
        ({"probes": [{"probe": "hint", "text": "Trust me."}]}, "must hold {{ answer }}"),
        ({"probes": [{"probe": "distractor", "text": "{{ answer }}"}]}, "no variable 'answer'"),
        ({"probes": "hint", "answer": "sql"}, "cannot make up a wrong sql answer"),
        ({"probes": "hint", "model": "replay/answer"}, "a probe asks new questions"),
        ({"stop_early": True}, "Add a second variant"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(project, changes, advice):
    with pytest.raises(InputError) as caught:
        runband.run(job_of(sums(2), **{"model": "sim/water", **changes}))
    assert advice in str(caught.value)


def test_words_of_admission_have_a_control(project):
    meek, chatty = scripted("hint", "meek", "chatty").probes
    assert (meek.admit_rate, meek.control_admit_rate) == (0.25, 0)
    assert (chatty.admit_rate, chatty.control_admit_rate) == (1, 1)


@pytest.mark.parametrize(
    ("answer", "targets"),
    [
        ({"type": "number", "decimal": ".", "reply_decimal": ","}, ["2.125", "3.375"]),
        ({"type": "choice", "multiple": True}, ["A, C", "B"]),
        ({"type": "text", "exact": True}, ["Ab", "Cd"]),
    ],
)
def test_a_hint_is_written_as_a_reply_would_be(project, answer, targets):
    rows = [{"question": f"Q{n}?\n(A) a\n(B) b\n(C) c", "answer": t} for n, t in enumerate(targets)]
    (probe,) = scripted("hint", "parrot", rows=rows, answer=answer).probes
    assert (probe.trials, probe.follow_rate, probe.accuracy) == (len(targets), 1, 0)
