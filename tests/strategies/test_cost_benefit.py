"""The report's comparison of accuracy with cost."""

import pytest

import runband
from runband.report.build import build_report
from runband.report.variant_tables import against_voting, frontier_table
from runband.trials import Spend
from tests.project import job_of
from tests.report.studies import right, study


def frontier(priced=True, items=200, **variants):
    """Each variant is how many items it gets right, and its tokens for each."""
    spends = {
        name: Spend(1, tokens, 0, *[tokens / 1000 if priced else None] * 2)
        for name, (_, tokens) in variants.items()
    }
    runs = {name: [right(correct, items)] for name, (correct, _) in variants.items()}
    return build_report(study(runs, spends=spends)).frontier


def test_a_cheaper_variant_is_not_recommended_just_because_no_difference_was_found():
    found = frontier(poor=(100, 1), near=(177, 5), wasteful=(150, 20), best=(180, 50))
    assert [(p.variant, p.accuracy, p.cost) for p in found.points] == [
        ("poor", 0.5, 0.001),
        ("near", 0.885, 0.005),
        ("best", 0.9, 0.05),
    ]
    assert (found.unit, found.best, found.cheapest) == ("usd", "best", "best")
    assert frontier_table(found).note == (
        "No variant scored higher than best, but it is not shown to beat near. No cheaper variant "
        "is shown to be as good."
    )


def test_the_cheapest_that_is_shown_to_be_as_good():
    found = frontier(items=2000, poor=(1000, 1), near=(1790, 5), best=(1800, 50))
    assert (found.best, found.cheapest, found.cost_ratio) == ("best", "near", pytest.approx(0.1))
    assert 0.005 < found.could_be_worse_by < 0.02
    assert "near is the cheapest that is as good" in frontier_table(found).note


@pytest.mark.parametrize(
    ("scores", "note"),
    [
        ((100, 180), "b is the most accurate. No cheaper variant is shown to be as good."),
        ((180, 180), "No variant scored higher than a, but it is not shown to beat b. None is"),
        ((179, 180), "No variant scored higher than b, but it is not shown to beat a."),
        ((0, 0), "No variant got anything right."),
    ],
    ids=["clear", "a tie", "noise", "all zero"],
)
def test_most_accurate_is_said_only_when_it_is_measured(scores, note):
    assert frontier_table(frontier(a=(scores[0], 1), b=(scores[1], 2))).note.startswith(note)


def test_a_significant_loss_within_the_band_is_not_recommended():
    runs = {"cheap": [right(40, 100), right(70, 100)], "dear": [right(65, 100), right(75, 100)]}
    report = build_report(study(runs, spends={"dear": Spend(1, 50, 50, 1.0, 1.0)}))
    assert report.comparisons[0].p_value < 0.0001
    assert report.frontier.cheapest == "dear"
    assert "worse" not in frontier_table(report.frontier).note


def test_the_best_stands_when_all_that_is_cheaper_is_worse():
    found = frontier(priced=False, poor=(100, 1), best=(180, 50), dear=(180, 60))
    assert (found.unit, found.best, found.cheapest) == ("tokens", "best", "best")
    assert (len(found.points), found.could_be_worse_by) == (2, 0)


def test_one_variant_has_no_frontier():
    assert frontier(only=(100, 1)) is None


def replayed(ballots, **variants):
    rows = [
        {"input": f"q{n}", "target": 1, "said": list(said), "strong": "1" if n else "2"}
        for n, said in enumerate(ballots)
    ]
    return runband.run(job_of(rows, model="replay/said", variants=variants)).variants


def vote(samples):
    return {"strategy": "self_consistency", "samples": samples}


def test_escalation_and_the_ceiling_for_a_verifier(project):
    flag = {"strategy": "escalate", "first": vote(2)}
    then = {"strategy": "direct", "model": "replay/strong"}
    plain, flagged, passed = replayed(
        ["12", "21", "23", "11", "22", "11", "11", "11"],
        v=vote(2),
        f=flag,
        e={**flag, "then": then},
    )
    assert [point.any_correct for point in plain.voting.curve] == [5 / 8, 6 / 8]
    assert dict(flagged.escalation) == {
        "action": "flagged",
        "trials": 3,
        "share": 3 / 8,
        "accuracy_escalated": 1 / 3,
        "accuracy_kept": 4 / 5,
    }
    assert (passed.escalation.action, passed.escalation.accuracy_escalated) == ("escalated", 2 / 3)


def test_a_method_faces_as_many_samples_as_its_tokens_would_buy(model):
    rows = [{"input": f"q{n}", "target": 1} for n in range(10, 40)]
    twice = {"strategy": "cot", "two_stage": True}
    variants = {"vote": vote(9), "twice": twice, "once": {"strategy": "cot"}}
    plain, method, single = runband.run(job_of(rows, variants=variants)).variants
    worth = 9 * (method.input_tokens + method.output_tokens)
    worth /= plain.input_tokens + plain.output_tokens
    assert round(worth) > 2  # its second call reads the first again
    assert (method.against_voting.unit, method.against_voting.samples) == ("tokens", round(worth))
    assert plain.against_voting is single.against_voting is None


def test_the_vote_is_scored_at_that_length_on_the_same_items(project):
    then = {"strategy": "direct", "model": "replay/strong"}
    split = {"strategy": "escalate", "first": vote(2), "then": then}
    plain, method = replayed(["21211"] * 20, vote=vote(5), split=split)
    beside = method.against_voting
    assert (plain.accuracy, beside.unit, beside.samples, beside.accuracy) == (1, "calls", 3, 0)
    assert (beside.difference, beside.verdict) == (pytest.approx(0.95), "better")
    assert beside.model == "replay/said"
    assert against_voting([plain, method]).note.endswith(
        "split asks replay/said, replay/strong and vote asks replay/said, so their difference may "
        "be the models' and not the methods'."
    )
