"""Errors never help a variant."""

import pytest

from runband.report.build import build_report
from runband.report.fail_on import FailOn
from runband.report.gate import Gate
from runband.report.markdown import report_markdown
from runband.trials import Spend
from tests.report.studies import right, study
from tests.report.verdicts import report_verdicts


def failing_is_free(trial):
    return trial._replace(spend=Spend(1, 0, 0, 0.0, 0.0)) if trial.outcome == "error" else trial


def report_of(variants, **settings):
    runs = {name: [letters] for name, letters in variants.items()}
    return build_report(study(runs, edit=failing_is_free, **settings))


def test_errors_on_items_that_the_baseline_solves_are_not_as_good():
    report = report_of({"now": right(270, 300), "next": "e" * 27 + right(243, 273)})
    variant, [found] = report.variants[1], report.comparisons
    assert variant.accuracy_bounds == pytest.approx((0.81, 0.9))
    assert variant.interval[0] < 0.81 < 0.9 < variant.interval[1]
    assert (found.difference, found.difference_bounds) == (0, pytest.approx((-0.09, 0)))
    assert (found.within_margin, found.items_judged, found.token_ratio) == (False, 273, 1)
    assert found.interval[0] < -0.09
    [sentence] = report_verdicts(report)
    assert "as good" not in sentence
    assert (
        "on the trials that both scored (-9.0 to 0.0 on all, depending on the errors)" in sentence
    )
    assert "Errors may hide that it is worse." in sentence
    assert "89.0% (81.0 to 90.0)" in report_markdown(report)


def test_the_limit_on_errors_holds_for_each_variant():
    report = report_of({"now": right(270, 300), "next": "e" * 27 + right(243, 273)})
    for fail_on in FailOn:
        assert "9.0% of its trials to errors in variant 'next'" in Gate(report).why_incomplete(
            fail_on
        )


def test_a_gate_does_not_pass_where_errors_could_hide_a_worse_variant():
    hidden = Gate(report_of({"now": right(270, 300), "next": "e" * 12 + right(258, 288)}))
    assert "may hide that it is worse" in hidden.why_incomplete(FailOn.WORSE)
    assert hidden.checks()[0].fails(FailOn.UNPROVEN)
    shared = "e" * 12 + right(258, 288)
    assert Gate(report_of({"now": shared, "next": shared})).why_incomplete(FailOn.WORSE) is None


def test_errors_win_no_place_on_the_frontier():
    report = report_of({"steady": right(80, 100), "erring": "1" * 30 + "e" * 70})
    frontier = report.frontier
    assert (frontier.best, frontier.cheapest, frontier.contenders) == (
        "steady",
        "steady",
        ["erring"],
    )
    assert [(point.variant, point.accuracy) for point in frontier.points] == [("steady", 0.8)]
    assert "most accurate" not in report_markdown(report)


def test_a_slice_shows_what_its_errors_leave_open():
    slices = [{"size": "long" if n < 20 else "short"} for n in range(30)]
    report = report_of({"only": "1" + "e" * 19 + "1" * 10}, slices=slices)
    long, short = report.variants[0].slices
    assert (long.accuracy, long.accuracy_bounds) == (1, (0.05, 1))
    assert long.interval[0] < 0.05
    assert short.accuracy_bounds == (1, 1)
    assert "| long | 20 | 100.0% (5.0 to 100.0) |" in report_markdown(report)


def test_nothing_is_left_open_where_errors_count_as_wrong():
    [variant] = report_of({"only": "11e0"}, errors_are_wrong=True).variants
    assert (variant.accuracy, variant.accuracy_bounds) == (0.5, (0.5, 0.5))


def test_with_only_errors_anything_is_possible():
    report = report_of({"now": "1100", "next": "eeee"})
    assert (report.variants[1].accuracy, report.variants[1].accuracy_bounds) == (None, (0, 1))
    assert (report.comparisons[0].within_margin, report.frontier) == (None, None)


def test_a_baselines_errors_are_no_extra_correct_answers():
    spends = {"next": Spend(1, 10, 5, 0.02, 0.02)}
    report = report_of({"now": "e" * 5 + "0" * 5, "next": "1" * 7 + "0" * 3}, spends=spends)
    assert report.comparisons[0].cost_per_extra_correct_usd == pytest.approx((0.2 - 0.05) / 2)


@pytest.mark.parametrize("errors_are_wrong", [False, True])
def test_errors_in_one_run_do_not_excuse_a_loss(errors_are_wrong):
    good, bad = "1" * 200, "0" * 16 + "1" * 184
    runs = {"old": [good] * 3, "new": [bad, bad, bad[:-28] + "e" * 28]}
    gate = Gate(build_report(study(runs, errors_are_wrong=errors_are_wrong)))
    assert gate.checks()[0].fails(FailOn.WORSE) or "may hide" in gate.why_incomplete(FailOn.WORSE)


def test_failed_samples_and_errors_that_count_as_wrong_do_not_look_cheap():
    def edit(trial):
        if trial.variant == 0:
            return trial._replace(spend=Spend(4, 40, 0, 0.4, 0.4))
        return trial._replace(spend=Spend(4, 30, 0, 0.3, 0.3), detail={"failed_samples": ["x"]})

    report = build_report(study({"whole": ["1100"], "short": ["1100"]}, edit=edit))
    [found] = report.comparisons
    assert (found.token_ratio, found.tokens_per_correct_ratio) == pytest.approx((1, 1))
    assert report.frontier.best == "whole"
    report = report_of({"a": "1100", "b": "1000", "broken": "eeee"}, errors_are_wrong=True)
    assert [point.variant for point in report.frontier.points] == ["a"]
