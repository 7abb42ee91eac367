"""`stop_early`, against a provider that keeps its own ledger."""

from contextlib import closing

import pytest

import runband
from runband.answers import AnswerSpec
from runband.embedded import Embedded
from runband.report.markdown import report_markdown
from runband.spec.budget import Budget
from tests.project import figures, job_of, resume, sums, trials_of

GAP = {name: {"strategy": "direct", "model": f"lab/acc-{name}"} for name in ("70", "80")}
PRICES = {f"acc-{name}": {"input": 1.0, "output": 4.0} for name in GAP}
FLAKY = """
import os, re

def answer(messages, name):
    a, b = map(int, re.findall(r"(\\d+) \\+ (\\d+)", messages[-1]["content"])[0])
    if name == "bad" and a % 4 and os.path.exists("broken"):
        raise ValueError("broken")
    return str(a + b + (name == "bad"))

good, bad = (lambda messages, name=name: answer(messages, name) for name in ("good", "bad"))
"""


def stopping(rows, **changes):
    return job_of(rows, **{"variants": GAP, "stop_early": True, **changes})


@pytest.mark.parametrize("seeds", [1, 3])
@pytest.mark.slow
def test_ten_points_on_5000_items_are_decided_on_at_most_15_percent_of_the_calls(lab, seeds):
    provider = lab(concurrency=500, prices=PRICES)
    report = runband.run(stopping(sums(5000), seeds=seeds))
    (comparison,), stop, asked = report.comparisons, report.stop_early, provider.stats()["answered"]
    print(seeds, asked, comparison)
    assert (report.job.status, comparison.verdict) == ("succeeded", "better")
    assert asked <= 0.15 * 5000 * 2 * seeds
    assert asked == sum(v.calls for v in report.variants) == report.job.items_finished * 2 * seeds
    assert 0 < comparison.interval[0] < 0.1 < comparison.interval[1]
    assert "sequential test" in comparison.reason
    assert (stop.stopped, stop.calls_saved) == (True, 5000 * 2 * seeds - asked)
    paid = sum(variant.cost_usd for variant in report.variants)
    assert stop.cost_saved_usd / (stop.cost_saved_usd + paid) == pytest.approx(stop.share_saved)
    (warning,) = report.warnings
    assert "tends to be too large" in warning
    assert f"| {stop.items_saved:,} | {stop.calls_saved:,} |" in report_markdown(report)
    with closing(Embedded()) as embedded:
        assert dict(embedded.job("last").progress) == {"done": asked, "total": asked}


@pytest.mark.slow
def test_a_resumed_job_ends_as_an_unbroken_one_and_judges_only_whole_clusters_meanwhile(lab):
    provider = lab("--latency", 0.005, "--spread", 1)
    rows = [{**row, "family": n % 1000} for n, row in enumerate(sums(3000))]
    job = {**stopping(rows), "dataset": {"items": rows, "group": "family"}}
    whole = runband.run(job)
    asked = provider.stats()["answered"]
    provider.reset()

    paused = runband.run({**job, "budget": {"calls": 131}})
    assert (paused.job.status, paused.stop_early.stopped) == ("paused", False)
    assert paused.job.items_finished in range(51, 66, 3)
    assert sum(v.calls for v in paused.variants) == provider.stats()["answered"]
    assert figures(resume(budget=Budget(calls=10_000))) == figures(whole)
    assert provider.stats()["answered"] == asked < 6000
    assert figures(resume()) == figures(whole)
    assert provider.stats()["answered"] == asked


@pytest.mark.slow
def test_a_sorted_file_does_not_fool_it(project):
    """Each variant is right on one half of the file."""
    rows = [
        {"question": f"q{n}", "answer": "1", "a": str(int(n < 150)), "b": str(int(n >= 150))}
        for n in range(300)
    ]
    variants = {name: {"strategy": "direct", "model": f"replay/{name}"} for name in "ab"}
    report = runband.run(stopping(rows, variants=variants))
    assert (report.job.items_finished, report.stop_early.stopped) == (300, False)
    assert (report.stop_early.calls_saved, report.comparisons[0].verdict) == (0, "unmeasured")
    ordinary = runband.run(job_of(rows, variants=variants))
    assert report.comparisons[0].interval[1] > ordinary.comparisons[0].interval[1]


def recorded(items, **right):
    """Variants that replay the replies which a function of item and run makes right or wrong."""
    rows = [
        {"question": f"q{n}", "answer": "1"}
        | {
            name: [str(int(is_right(n, run))) for run in range(2)]
            for name, is_right in right.items()
        }
        for n in range(items)
    ]
    variants = {name: {"strategy": "direct", "model": f"replay/{name}"} for name in right}
    return runband.run(stopping(rows, variants=variants, seeds=2))


def test_it_goes_on_while_any_comparison_is_open(project):
    report = recorded(150, a=lambda n, _: n % 2, b=lambda n, _: True, c=lambda n, _: n % 2)
    assert [each.verdict for each in report.comparisons] == ["better", "unmeasured"]
    assert (report.job.items_finished, report.stop_early.confidence) == (150, 0.975)
    assert "97.5% interval" in report_markdown(report)


def test_it_goes_on_while_the_difference_is_within_the_band(project):
    report = recorded(150, a=lambda n, run: run, b=lambda n, _: True)
    (comparison,) = report.comparisons
    assert comparison.p_value < 1e-6
    assert (comparison.verdict, report.job.items_finished) == ("unmeasured", 150)


@pytest.mark.slow
def test_errors_cannot_decide_it(project):
    project.write("flaky_pair.py", FLAKY)
    project.write("broken", "")
    variants = {
        n: {"strategy": "direct", "model": f"python/flaky_pair:{n}"} for n in ("bad", "good")
    }
    report = runband.run(stopping(sums(400), variants=variants, alpha=1e-5))
    assert report.job.items_finished > 50
    (project.folder / "broken").unlink()
    mended = resume()
    assert (mended.job.items_finished, mended.variants[0].outcomes.error) == (
        report.job.items_finished,
        0,
    )
    assert runband.run(stopping(sums(400), variants=variants, alpha=1e-5)).job.items_finished == 50


def test_a_rescored_job_keeps_the_sequential_test(lab):
    provider = lab()
    report = runband.run(stopping(sums(2000)))
    asked = provider.stats()["answered"]
    assert len(trials_of()) == asked
    with closing(Embedded()) as embedded:
        again = embedded.wait(embedded.rescore("last", AnswerSpec(type="number")).id)
    assert again.comparisons == report.comparisons
    assert "stopped early" in again.warnings[0]
    assert provider.stats()["answered"] == asked


def test_the_plan_is_for_every_item_and_the_weaker_test(lab):
    lab()
    with closing(Embedded()) as embedded:
        early, whole = (
            embedded.plan(stopping(sums(500), stop_early=on, max_tokens=9)) for on in (True, False)
        )
    assert early.calls == whole.calls == 1000
    assert early.detectable_difference > 1.3 * whole.detectable_difference
