"""Variants whose runs each draw their own examples."""

import re

import numpy as np
import pytest
from scipy import stats

import runband
from runband.embedded import Embedded
from runband.report.build import build_report
from runband.report.study import VariantInfo
from runband.stats.draws import combined_p, t_quantile, t_tail
from tests.project import job_of, sums
from tests.report.studies import right, study
from tests.report.verdicts import comparison_verdicts, report_verdicts


def report_of(baseline, variant, drawn):
    arms = [VariantInfo("a", "cot", "m", None), VariantInfo("b", "cot", "m", "a", drawn=drawn)]
    runs = {"a": baseline, "b": variant}
    return build_report(study({k: [right(n, 2000) for n in v] for k, v in runs.items()}, arms=arms))


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 9, 30, 99])
def test_students_t(freedom):
    for t in (0, 0.3, 2, 5):
        assert t_tail(t, freedom) == pytest.approx(2 * stats.t.sf(t, freedom))
    for level in (0.5, 0.05, 1e-5):
        assert t_quantile(level, freedom) == pytest.approx(stats.t.isf(level / 2, freedom))


def test_with_endless_items_it_is_the_t_test_on_runs():
    by_run = np.array([0.05, 0.08, 0.1])
    expected = stats.ttest_1samp(by_run, 0).pvalue
    assert combined_p(1e-300, by_run.mean(), by_run) == pytest.approx(expected, rel=0.01)
    assert combined_p(0.04, by_run.mean(), by_run) > 0.04


def test_a_gap_that_other_draws_could_undo_is_unmeasured():
    scores = [1400] * 3, [1450, 1480, 1510]
    fixed, drawn = report_of(*scores, False), report_of(*scores, True)
    assert (fixed.comparisons[0].verdict, fixed.comparisons[0].draws) == ("better", None)
    found, margin = drawn.comparisons[0], 4.303 * 0.015 / 3**0.5
    assert (found.verdict, found.draws) == ("better", "varied")
    assert found.interval[0] == pytest.approx(0.04 - np.hypot(margin, 0.007), abs=0.001)
    assert drawn.variants[1].interval[0] < 0.74 - margin < fixed.variants[1].interval[0]
    assert drawn.variants[0].interval == fixed.variants[0].interval

    two = [1400] * 2, [1460, 1500]
    assert report_of(*two, False).comparisons[0].verdict == "better"
    found = report_of(*two, True).comparisons[0]
    assert (found.verdict, found.items_needed, found.detectable) == ("unmeasured", None, None)
    assert "more items alone may not be enough" in found.reason


def test_one_seed_is_about_one_draw():
    report = report_of([1400], [1500], True)
    assert (report.comparisons[0].verdict, report.comparisons[0].draws) == ("better", "single")
    assert "about that one draw of examples" in report_verdicts(report)[0]
    assert "the figures for b are about one draw" in report.warnings[0]


def shots(start=100, **options):
    rows = [{"question": row["question"], "answer": row["answer"]} for row in sums(8, start)]
    return {"strategy": "direct", "examples": {"dataset": {"items": rows}, **options}}


async def answer(messages, **settings):
    return f"The answer is {sum(map(int, re.findall('[0-9]+', messages[-1]['content'])))}."


def simulated(variants, **changes):
    return job_of(sums(6), model=f"python/{__name__}:answer", variants=variants, **changes)


def test_a_job_knows_which_variants_draw(project):
    variants = {
        "first": shots(),
        "nearest": shots(select="nearest"),
        "random": shots(select="random"),
        "generated": shots(generate=True) | {"strategy": "cot"},
        "nested": {"strategy": "self_consistency", "samples": 2, "of": shots(select="random")},
    }
    report = runband.run(simulated(variants, seeds=2))
    assert [each.draws for each in report.comparisons] == [None, "varied", "varied", "varied"]
    assert any("Each run of random, generated and nested draws" in w for w in report.warnings)


@pytest.mark.slow
def test_two_jobs_with_the_very_same_draws_are_compared_on_those(project):
    def job(variant, seeds=(1, 2)):
        return runband.run(simulated({"v": variant}, seeds=list(seeds))).job.id

    random, generated = shots(select="random"), shots(generate=True) | {"strategy": "cot"}
    runner, old = Embedded(), job(random)
    others = random, shots(200, select="random"), random | {"system": "Be brief."}
    news = [*map(job, others), job(random, seeds=(3, 4))]
    found = [runner.compare(old, new) for new in news]
    assert [each.comparisons[0].draws for each in found] == ["same", "varied", "same", "varied"]
    assert "about the examples that both jobs drew" in comparison_verdicts(found[0])[0]
    assert runner.compare(job(generated), job(generated)).comparisons[0].draws == "varied"
    runner.close()


def test_the_plan_says_what_it_can_detect_and_what_draws_take_away(project):
    file = project.write("job.yaml", simulated({"a": shots(), "b": shots(select="random")}))
    printed = project.runband("plan", file)
    said = " ".join((printed.stdout + printed.stderr).split())
    assert "points 80% of the time, if the variants disagree on about one item in five" in said
    assert "Each run of b draws its own examples. With one seed, a verdict is about that" in said
