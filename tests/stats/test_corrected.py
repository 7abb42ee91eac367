"""The estimate of people's score from a judge's and a few labels, and of a difference in it.

`python -m benchmarks.corrected` prints coverage and widths from more jobs than the tests take.
"""

import numpy as np
import pytest
from scipy.stats import binomtest, norm

from runband.stats.corrected import corrected, corrected_difference
from runband.stats.intervals import Groups, estimate_accuracy
from tests.stats.judges import (
    Design,
    Z,
    coverage,
    noise,
    nq301,
    resampled,
    sample,
    scored,
    simulated_coverage,
    simulated_differences,
)
from tests.stats.simulate import scores

NAN = np.nan
ITEMS = np.arange(1000)


def job(design, rate=0.7, seed=0):
    rng = np.random.default_rng(seed)
    judged, people = scored(rng, design, noise(rng, design), rate, 0.07, 0.03)
    return judged, np.where(sample(rng, design), people, NAN)


def test_the_value_weighs_each_verdicts_labels_by_how_often_the_judge_gave_it():
    judged, labels = np.zeros((1000, 1)), np.full((1000, 1), NAN)
    judged[:800] = 1
    labels[:30, 0], labels[-20:, 0] = np.arange(30) < 27, np.arange(20) < 4
    assert corrected(judged, labels, ITEMS).value == pytest.approx(0.8 * 27 / 30 + 0.2 * 4 / 20)


@pytest.mark.parametrize("judge", ["constant", "inverted", "failed"])
@pytest.mark.parametrize(("passes", "count"), [(1, 1), (1, 2), (0, 5), (35, 50), (50, 50)])
def test_a_judge_that_tells_nothing_leaves_wilsons_interval(judge, passes, count):
    labels = np.where(count > ITEMS, passes > ITEMS, NAN)[:, None]
    judged = {"constant": ITEMS * 0 + 0.3, "inverted": passes <= ITEMS, "failed": ITEMS * NAN}[
        judge
    ]
    wilson = binomtest(passes, count).proportion_ci(method="wilson")
    found = corrected(judged[:, None].astype(float), labels, ITEMS)
    assert found[:3] == pytest.approx((passes / count, *wilson))


def test_no_label_gives_no_estimate():
    assert corrected(np.ones((1000, 2)), np.full((1000, 2), NAN), ITEMS) is None


def test_with_every_trial_labelled_the_judge_changes_nothing():
    design = Design(3000, runs=3, cluster_size=5, judge_errors=0.1)
    judged, labels = job(design)
    found = corrected(judged, labels, design.clusters)
    assert found.value == labels.mean()
    usual = estimate_accuracy(scores(labels), Groups.all_items(design.clusters))
    assert found[:3] == pytest.approx([each[0] for each in usual])


def test_runs_or_items_that_repeat_each_other_add_nothing():
    judged, labels = job(Design())
    once = corrected(judged, labels, ITEMS)[:3]
    runs = corrected(judged.repeat(3, axis=1), labels.repeat(3, axis=1), ITEMS)
    items = corrected(judged.repeat(3, axis=0), labels.repeat(3, axis=0), ITEMS.repeat(3))
    assert runs[:3] == pytest.approx(once)
    assert items[:3] == pytest.approx(once)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_small_and_odd_jobs_give_sound_intervals_that_agree_with_their_p_values():
    rng = np.random.default_rng(0)
    scales = [0, 1], [0], [1], [0.1], [1e-200], [0, 0.25, 0.5, 0.75, 1], [0.9, 1]

    def estimate(clusters, runs):
        shape = len(clusters), runs
        judged, people = (rng.choice(scales[rng.integers(7)], shape) * 1.0 for _ in range(2))
        judged = np.where(rng.random(shape) < rng.choice([0, 0.9, 1]), people, judged)
        judged[rng.random(shape) < rng.choice([0, 0.3, 1])] = NAN
        labelled = rng.permutation(judged.size).reshape(shape) < rng.choice([1, 2, 5, 30])
        return corrected(judged, np.where(labelled, people, NAN), clusters)

    for _ in range(1000):
        items, runs = rng.choice([1, 2, 5, 40]), rng.integers(1, 4)
        clusters = rng.integers(0, rng.choice([1, 3, 100]), items)
        variant, baseline = estimate(clusters, runs), estimate(clusters, runs)
        assert 0 <= variant.low <= variant.value <= variant.high <= 1
        assert variant.high - variant.low > 0.01
        value, low, high, p_value = corrected_difference(variant, baseline)
        assert value == variant.value - baseline.value
        assert -1 <= low <= value <= high <= 1
        assert high - low > 0.01
        assert 0 < p_value <= 1
        assert (p_value < 0.05) == (low > 0 or high < 0)
        assert corrected_difference(baseline, variant) == pytest.approx(
            (-value, -high, -low, p_value)
        )


@pytest.mark.slow
@pytest.mark.parametrize("rate", [0.1, 0.3, 0.5, 0.7, 0.85, 0.95])
@pytest.mark.parametrize(("bias", "slips"), [(0.07, 0), (-0.07, 0), (-0.07, 0.03)])
def test_50_labels_cover_and_are_no_wider_than_alone(rate, bias, slips):
    covered, width, wilson = simulated_coverage(Design(), rate, bias, slips, 2000)
    print(f"{rate} {bias:+} {slips}: covers {covered:.1%}, {width:.3f} wide against {wilson:.3f}")
    assert covered >= 0.94
    assert width <= wilson * (0.9 if 0.3 <= rate <= 0.7 else 1) + 1e-9


@pytest.mark.slow
@pytest.mark.parametrize(
    "design",
    [
        Design(20),
        Design(200),
        Design(items=100),
        Design(runs=3),
        Design(runs=3, whole_items=True),
        Design(200, cluster_size=20),
        Design(steps=4),
        Design(judge_errors=0.2),
    ],
)
def test_other_designs_cover(design):
    covered, width, _ = simulated_coverage(design, 0.7, 0.07, 0.03, 1500)
    print(f"{design}: covers {covered:.1%}, {width:.3f} wide")
    assert covered >= 0.94


def test_a_judge_with_its_own_bias_in_each_labelled_cluster_widens_the_interval():
    rng, clusters = np.random.default_rng(0), np.arange(5000) // 50

    def biased_job():
        people = rng.integers(0, 2, (5000, 1))
        judged = 0.5 * people + 0.5 * rng.random(100)[clusters, None]
        return judged, np.where(clusters[:, None] < 30, people, NAN)

    assert coverage((biased_job() for _ in range(300)), 0.5, clusters)[0] >= 0.94


@pytest.mark.slow
@pytest.mark.parametrize("system", ["instructgpt-zero-shot", "instructgpt-few-shot", "fid"])
def test_resampled_nq301_covers(shared, system):
    covered, width, wilson = resampled(*nq301(shared, "systems", system), 2000)
    print(f"{system}: covers {covered:.1%}, {width:.3f} wide against {wilson:.3f}")
    assert covered >= 0.94
    assert width < 0.95 * wilson


def test_nq301_gives_peoples_paired_difference(shared):
    few, zero = (
        corrected(*nq301(shared, "systems", f"instructgpt-{shots}-shot"), np.arange(301))
        for shots in ("few", "zero")
    )
    found = corrected_difference(few, zero)
    assert (few.value, zero.value, found.value) == pytest.approx((0.7575, 0.7143, 0.0432), abs=5e-5)
    assert (found.high - found.low) / (2 * Z) == pytest.approx(0.0222, rel=0.03)
    assert found.p_value == pytest.approx(0.052, abs=0.01)


@pytest.mark.parametrize("wins", [25, 31, 38, 12, 45])
def test_against_a_constant_it_is_the_score_test(wins):
    labels = np.where(ITEMS < 50, wins > ITEMS, NAN)[:, None]
    variant = corrected(np.ones((1000, 1)), labels, ITEMS)
    found = corrected_difference(variant, 0.5)
    assert found[:3] == pytest.approx([each - 0.5 for each in variant[:3]])
    assert found.p_value == pytest.approx(2 * norm.sf(abs(wins - 25) / 12.5**0.5), rel=1e-6)


def test_identical_variants_do_not_differ_nor_claim_to_be_equal():
    found = corrected(*job(Design()), ITEMS)
    value, low, high, p_value = corrected_difference(found, found)
    assert (value, p_value) == (0, 1)
    assert low < -0.03
    assert high > 0.03


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "overlap"),
    [(Design(), 0), (Design(), 0.5), (Design(), 1), (Design(200, cluster_size=10, steps=4), 1)],
)
@pytest.mark.parametrize("rate", [0.5, 0.9])
def test_a_judge_that_favours_one_variant_gives_few_false_verdicts(design, overlap, rate):
    _, low, high, p_values = simulated_differences(design, (rate, rate), overlap, 1000)
    false = np.mean(p_values < 0.05)
    print(f"{design} {overlap} {rate}: {false:.1%} false, {np.mean(high - low):.3f} wide")
    assert false <= 0.05
    assert np.sum(p_values < 0.005) <= 8


@pytest.mark.slow
def test_a_real_difference_is_covered_and_found_more_often_with_labels_on_the_same_items():
    found = []
    for overlap in (0, 1):
        _, low, high, p_values = simulated_differences(Design(), (0.8, 0.6), overlap, 700)
        assert np.mean((low <= 0.2) & (high >= 0.2)) >= 0.94
        found.append(np.mean(p_values < 0.05))
    print(f"found {found[0]:.0%} on different items, and {found[1]:.0%} on the same")
    assert 0.7 < found[0] < found[1] - 0.05
