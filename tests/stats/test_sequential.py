"""The test behind `stop_early`, on jobs whose truth is known."""

import numpy as np
import pytest

from runband.stats.intervals import Groups
from runband.stats.paired import Pair, decide
from runband.stats.power import detectable_difference
from runband.stats.scores import Scores
from runband.stats.sequential import SEQUENTIAL_ALPHA_DIVISOR, SequentialTest, plan_looks
from tests.stats.simulate import chances, sample, scores

ALPHA = 0.05


def looks_at(variant, baseline, clusters, seed=0):
    """The pair that each look sees, and the job's test."""
    positions, looks, full_size = plan_looks(clusters, seed)
    order = np.argsort(positions)
    for look in looks:
        seen = order[:look]
        sides = (Scores(side.values[seen], side.counted[seen]) for side in (variant, baseline))
        yield Pair(*sides, clusters[seen]), SequentialTest(full_size)


def decided_at(*job):
    for pair, test in looks_at(*job):
        if test.p_value(pair) < ALPHA and decide([pair], ALPHA, test)[0].measured:
            return pair.items
    return None


def like_the_provider(rng, items, runs, *accuracies):
    """Seven calls in ten go by how hard the item is, and the rest by chance."""
    hardness = rng.random((items, 1))
    shape = items, runs
    return [
        scores(np.where(rng.random(shape) < 0.7, hardness, rng.random(shape)) < accuracy)
        for accuracy in accuracies
    ]


def noise(rng):
    return *like_the_provider(rng, 1000, 1, 0.7, 0.7), np.arange(1000)


def other_items(rng):
    return *(scores(rng.random(1000) < 0.5) for _ in range(2)), np.arange(1000)


def uneven_groups(rng):
    clusters = np.repeat(np.arange(200), rng.integers(1, 10, 200))
    return *(scores((rng.random(200) < 0.5)[clusters]) for _ in range(2)), clusters


def lopsided(rng):
    """Many small gains, made up for by a few whole losses."""
    lost, runs = rng.random((1000, 1)) < 0.25, np.arange(3)
    return (
        scores(~lost & (runs == rng.integers(3, size=(1000, 1)))),
        scores(lost & (runs >= 0)),
        np.arange(1000),
    )


@pytest.mark.slow
@pytest.mark.parametrize("situation", [noise, other_items, uneven_groups, lopsided])
def test_with_no_gap_at_most_one_job_in_twenty_gets_a_verdict(situation):
    rng, jobs = np.random.default_rng(1), 400
    false = sum(decided_at(*situation(rng), seed) is not None for seed in range(jobs))
    print(situation.__name__, false / jobs)
    assert false / jobs <= ALPHA


@pytest.mark.slow
def test_the_ordinary_interval_would_not_survive_those_looks():
    rng, jobs = np.random.default_rng(1), 200

    def excludes_zero(pair):
        _, low, high = pair.estimate(Groups.all_items(np.arange(pair.items)))
        return low[0] > 0 or high[0] < 0

    false = sum(any(excludes_zero(p) for p, _ in looks_at(*noise(rng))) for _ in range(jobs))
    print("ordinary", false / jobs)
    assert false / jobs > 2 * ALPHA


@pytest.mark.slow
@pytest.mark.parametrize("runs", [1, 3])
def test_ten_points_on_5000_items_take_at_most_15_percent(runs):
    rng = np.random.default_rng(2)
    jobs = [like_the_provider(rng, 5000, runs, 0.8, 0.7) for _ in range(200)]
    shares = np.array([decided_at(*job, np.arange(5000)) for job in jobs]) / 5000
    print(runs, np.median(shares), np.mean(shares <= 0.15))
    assert np.mean(shares <= 0.15) >= 0.95


@pytest.mark.slow
def test_the_interval_covers_the_truth_at_every_look_and_agrees_with_the_test():
    rng, covered = np.random.default_rng(3), []
    for _ in range(60):
        hits = []
        for pair, test in looks_at(*like_the_provider(rng, 400, 1, 0.8, 0.7), np.arange(400)):
            low, high = test.interval(pair, None, ALPHA)
            assert -1 <= low <= pair.difference <= high <= 1
            assert (low > 0 or high < 0) == (test.p_value(pair) < ALPHA)
            hits.append(low <= 0.1 <= high)
        covered.append(all(hits))
    assert np.mean(covered) >= 1 - ALPHA


@pytest.mark.parametrize(("variant", "baseline"), [(1, 1), (1, 0), (0, 1)])
def test_the_interval_has_width_when_every_item_agrees(variant, baseline):
    pair = Pair(scores([variant] * 50), scores([baseline] * 50), np.arange(50))
    low, high = SequentialTest(1).interval(pair, None, ALPHA)
    assert -1 <= low <= variant - baseline <= high <= 1
    assert 0.05 < high - low < 0.5


def test_alpha_is_split_over_the_comparisons():
    pair = Pair(scores([1] * 9 + [0] * 41), scores([0] * 50), np.arange(50))
    (alone,), three = (decide([pair] * n, ALPHA, SequentialTest(1)) for n in (1, 3))
    assert (alone.measured, three[0].measured) == (True, False)
    assert three[0].p_value == pytest.approx(3 * alone.p_value)


@pytest.mark.slow
def test_the_plan_s_detectable_difference_has_about_its_power():
    gap, rng = (
        detectable_difference(2000, 1, ALPHA / SEQUENTIAL_ALPHA_DIVISOR, 1),
        np.random.default_rng(4),
    )
    draws = rng.random((200, 2000))
    jobs = [(scores(d < 0.1 + gap / 2), scores((d >= 0.1 + gap / 2) & (d < 0.2))) for d in draws]
    found = np.mean([decided_at(*job, np.arange(2000)) is not None for job in jobs])
    print("power", gap, found)
    assert 0.75 <= found <= 0.95


def test_looks_never_split_a_cluster_and_the_order_is_not_the_file_s():
    rng = np.random.default_rng(5)
    clusters = rng.integers(-(2**63), 2**63 - 1, 300)[rng.integers(300, size=1000)]

    def in_order(clusters, seed):
        positions, looks, _ = plan_looks(clusters, seed)
        assert sorted(positions) == list(range(1000))
        return clusters[np.argsort(positions)].tolist(), looks

    order, looks = in_order(clusters, 7)
    assert looks[-1] == 1000
    assert all(set(order[:look]).isdisjoint(order[look:]) for look in looks)
    assert in_order(rng.permutation(clusters), 7) == (order, looks)
    assert in_order(clusters, 8)[0] != order


def test_one_outsized_cluster_does_not_blunt_the_test():
    rng, clusters = np.random.default_rng(6), np.maximum(np.arange(5000), 99)
    sides = [sample(rng, chances(rng, mean, 5000), 1) for mean in (0.8, 0.6)]
    assert decided_at(*sides, clusters) <= 750
