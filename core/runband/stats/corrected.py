"""What people would score, from a judge's scores on all trials and their labels on a random few.

The estimate is prediction-powered inference with a tuned weight (Angelopoulos et al., 2023): the
labels' mean, plus a weight times how much higher the judge scores all trials than the labelled
ones. The textbook normal interval covers too rarely with 50 labels, since a judge's mistakes are
rare events. So the interval here is a score interval, like Wilson's.
"""

from math import erfc, sqrt
from typing import NamedTuple

import numpy as np

from runband.stats.draws import z_quantile
from runband.stats.scores import Floats, Ints

_Z = z_quantile(0.05)
_MAX_Z = 8.0  # a p-value of about 1e-15
_NEGLIGIBLE = 1e-9  # a variance or a distance below this is only rounding


class Spread(NamedTuple):
    """What an interval needs, at any level."""

    contributions: Floats
    """Each cluster's part in the estimate's error. Their squares sum to its variance."""
    size: float
    """The effective number of labelled clusters (Kish's)."""
    dispersion: float
    """The variance of their labels, as a share of what passes and fails would have."""
    variance: float
    """The estimate's."""


class Corrected(NamedTuple):
    """People's mean score on more items like these, with a 95% interval."""

    value: float
    low: float
    high: float
    spread: Spread


class Difference(NamedTuple):
    """A variant's corrected score less its baseline's, with a 95% interval."""

    value: float
    low: float
    high: float
    p_value: float


def corrected(judged: Floats, labels: Floats, clusters: Ints) -> Corrected | None:
    """None without a label. A trial with neither a score nor a label is left out.

    `judged` and `labels` have a row for each item and a column for each run. They hold scores from
    0 to 1, and NaN where there is none. `clusters` has one entry per item.
    """
    if np.isnan(labels).all():
        return None
    sums = _sums_by_cluster(judged, labels, clusters)
    totals = sums.sum(axis=1)
    means = _Means.of(totals)
    value = min(max(float(means.estimate(means.weight())), 0.0), 1.0)
    counts, label_sums = sums[:2]
    size = float(counts.sum() ** 2 / (counts**2).sum())
    contributions = _contributions(sums, totals[:, None])
    variance = float((contributions**2).sum())
    spread = Spread(contributions, size, _dispersion(counts, label_sums), variance)
    below, above = (_margin(distance, spread, _Z) for distance in (value, 1 - value))
    return Corrected(value, max(value - below, 0.0), min(value + above, 1.0), spread)


def _sums_by_cluster(judged: Floats, labels: Floats, clusters: Ints) -> Floats:
    """A column for each cluster: its labels, the sums for `_Means`, and its trials."""
    is_judged, is_labelled = ~np.isnan(judged), ~np.isnan(labels)
    centre = judged[is_judged].mean() if is_judged.any() else 0
    # Where the judge failed it predicts its own mean, so that a label there still counts.
    judge = np.where(is_judged, judged - centre, 0)
    people, sampled = np.where(is_labelled, labels, 0), judge * is_labelled
    counted = is_judged | is_labelled
    terms = is_labelled, people, sampled, sampled**2, sampled * people, judge, counted
    return np.array([np.bincount(clusters, by_item) for by_item in np.array(terms).sum(axis=2)])


class _Means(NamedTuple):
    """Over the labelled trials, but for the last, which is over all."""

    people: Floats
    judge: Floats
    square: Floats
    product: Floats
    judge_overall: Floats

    @classmethod
    def of(cls, sums: Floats) -> "_Means":
        labelled, judge, trials = sums[0], sums[5], sums[6]
        people, sampled, square, product = sums[1:5] / np.maximum(labelled, 1)
        return cls(people, sampled, square, product, judge / np.maximum(trials, 1))

    def weight(self) -> Floats:
        """The slope of labels on scores, within 0 to 1. A judge that tells nothing gets 0."""
        variance, covariance = self.square - self.judge**2, self.product - self.judge * self.people
        slope = covariance / np.where(variance > _NEGLIGIBLE, variance, np.inf)
        return np.minimum(np.maximum(slope, 0), 1)

    def estimate(self, weight: Floats | float) -> Floats:
        return self.people + weight * (self.judge_overall - self.judge)


def _contributions(sums: Floats, totals: Floats) -> Floats:
    """By the jackknife, which counts the error in tuning the weight as well."""
    whole, rest = _Means.of(totals), _Means.of(totals - sums)
    other_labels = 1 - sums[0] / totals[0]

    def jackknife(weight: Floats | float, retuned: Floats | float) -> Floats:
        return np.asarray((whole.estimate(weight) - rest.estimate(retuned)) * other_labels)

    weight = whole.weight()
    tuned = jackknife(weight, rest.weight())
    # It overstates that error where the weight rests on a label or two. So tuning alone may not
    # take the variance above the labels' own.
    most = max((jackknife(each, each) ** 2).sum() for each in (weight, 0.0))
    variance = (tuned**2).sum()
    return tuned * sqrt(most / variance) if variance > most else tuned


def _dispersion(counts: Floats, sums: Floats) -> float:
    mean = sums.sum() / counts.sum()
    variance = ((sums - mean * counts) ** 2).sum() / (counts**2).sum()
    return float(min(variance / max(mean * (1 - mean), _NEGLIGIBLE), 1))


def _margin(distance: float, spread: Spread, z: float) -> float:
    """How far the interval extends toward an end of the scale that is `distance` away.

    Each candidate mean is tested by the variance that it would have, if a share s of the labels
    moved to that end without the judge noticing: (1 - s)² variance + s (1 - s) moved, for a shift
    of s distance. With passes and fails and a weight of 0, this is Wilson's interval exactly.
    """
    if distance < _NEGLIGIBLE:
        return distance
    moved = distance * (distance + spread.dispersion * (1 - distance)) / spread.size
    # In the odds s / (1 - s), that test is a plain quadratic.
    root = sqrt((z * moved) ** 2 + 4 * distance**2 * spread.variance)
    scaled_odds = z * (z * moved + root)
    return distance * scaled_odds / (scaled_odds + 2 * distance**2)


def corrected_difference(variant: Corrected, baseline: Corrected | float) -> Difference:
    """The two must come from the same `clusters`. A number as the baseline is a constant.

    The margins combine as in Newcombe's interval for paired rates (MOVER), with the correlation of
    the clusters' contributions. So it does not matter which items each side had labelled.
    """
    other = baseline.value if isinstance(baseline, Corrected) else baseline
    spread = baseline.spread if isinstance(baseline, Corrected) else None
    correlation = _correlation(variant.spread, spread) if spread else 0

    def margin(upward: bool, z: float) -> float:
        first = _margin(1 - variant.value if upward else variant.value, variant.spread, z)
        second = _margin(other if upward else 1 - other, spread, z) if spread else 0
        return sqrt(first**2 + second**2 - 2 * correlation * first * second)

    value = variant.value - other
    below, above = margin(False, _Z), margin(True, _Z)
    # Bisects for the z at which the interval just reaches 0, on the side of _Z that it shows.
    least, most = (_Z, _MAX_Z) if below < value or above < -value else (0, _Z)
    for _ in range(40):
        z = (least + most) / 2
        least, most = (z, most) if margin(value < 0, z) < abs(value) else (least, z)
    return Difference(value, max(value - below, -1), min(value + above, 1), erfc(least / sqrt(2)))


def _correlation(first: Spread, second: Spread) -> float:
    """As if each side had one more label at odds with the other, so that it never reaches 1."""
    variances = [each.variance + 1 / each.size**2 for each in (first, second)]
    covariance = float(np.sum(first.contributions * second.contributions))
    return covariance / sqrt(variances[0] * variances[1])
