"""Confidence intervals for clustered items, overall and for every slice at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from runband.stats.draws import run_margin, z_quantile
from runband.stats.scores import Floats, Ints, Scores, mean_of_runs, safe_divide

LEVEL = 0.05
"""Of the intervals that a report shows: 95%."""
Z = z_quantile(LEVEL)

Moments = tuple[Floats, Floats, Floats]
"""Each group's mean, variance and effective size, which give its interval at any level."""


class Estimates(NamedTuple):
    """A mean and its interval for each group. NaN where nothing was scored."""

    value: Floats
    low: Floats
    high: Floats

    def spanning(self, lowest: "Estimates", highest: "Estimates") -> "Estimates":
        """The interval that holds whatever the excluded trials would have scored."""
        low, high = np.minimum(self.value, lowest.low), np.maximum(self.value, highest.high)
        return Estimates(self.value, low, high)

    def with_draws(self, by_run: Floats, level: float, least: int) -> "Estimates":
        """Widened by the variance between runs, within the scale from `least` to 1."""
        margin = run_margin(by_run, level)
        low = self.value - np.hypot(self.value - self.low, margin)
        high = self.value + np.hypot(self.high - self.value, margin)
        return Estimates(self.value, low.clip(least, 1), high.clip(least, 1))


class Groups:
    """Sets of items to estimate separately, such as slices. They may overlap."""

    def __init__(self, items: Ints, groups: Ints, count: int, clusters: Ints) -> None:
        """Item `items[i]` is a member of group `groups[i]`. `clusters` has one entry per item."""
        self.items, self.groups, self.count = items, groups, count
        stride = int(clusters.max(initial=0)) + 1
        cells, self._cells = np.unique(groups * stride + clusters[items], return_inverse=True)
        self._cell_groups = cells // stride

    @classmethod
    def all_items(cls, clusters: Ints) -> "Groups":
        return cls(np.arange(len(clusters)), np.zeros_like(clusters), 1, clusters)

    def total(self, values: Floats) -> Floats:
        """The sum of the members' values, for each group."""
        return np.bincount(self.groups, values, self.count).astype(float)

    def means(self, values: Floats, weights: Floats) -> Floats:
        """By group and run, the total of `values` over that of `weights`, given by item and run."""
        totals = ([self.total(run[self.items]) for run in each.T] for each in (values, weights))
        return np.ascontiguousarray(safe_divide(*map(np.array, totals)).T)

    def variance(self, mean: Floats, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The variance of a cluster's mean, and the effective number of clusters (Kish's).

        The first over the second is the usual cluster-robust variance of the mean.
        """
        cell_values = np.bincount(self._cells, values)
        cell_weights = np.bincount(self._cells, weights)
        residuals = cell_values - mean[self._cell_groups] * cell_weights
        squares = np.bincount(self._cell_groups, cell_weights**2, self.count)
        variance = safe_divide(np.bincount(self._cell_groups, residuals**2, self.count), squares)
        return variance, safe_divide(self.total(weights) ** 2, squares)


def _estimate_counted(scores: Scores, groups: Groups) -> Estimates:
    """The mean of the runs' accuracies, with Wilson's interval generalised to clusters."""
    values, weights = np.zeros((2, len(groups.items)))
    by_run = []
    for all_correct, all_counted in zip(scores.values.T, scores.counted.T, strict=True):
        correct, counted = all_correct[groups.items], all_counted[groups.items]
        trials = groups.total(counted)
        by_run.append(safe_divide(groups.total(correct), trials))
        weight = 1 / np.maximum(trials, 1)[groups.groups]  # so that every run weighs the same
        values += correct * weight
        weights += counted * weight
    accuracies = np.stack(by_run, axis=-1)
    mean = mean_of_runs(accuracies)
    found = wilson_interval(mean, *groups.variance(mean, values, weights))
    return found.with_draws(accuracies, LEVEL, 0) if scores.drawn else found


def estimate_accuracy(
    scores: Scores,
    groups: Groups,
    estimator: Callable[[Scores, Groups], Estimates] = _estimate_counted,
) -> Estimates:
    """The value on the counted trials, with a 95% interval that allows for the others."""
    counted = estimator(scores, groups)
    if scores.is_complete:
        return counted
    extremes = (scores.counting_excluded_as(correct) for correct in (False, True))
    return counted.spanning(*(estimator(each, groups) for each in extremes))


def accuracy_bounds(scores: Scores, groups: Groups) -> tuple[Floats, Floats]:
    """The accuracy if every excluded trial was wrong, and if every one was correct."""

    def bound(correct: bool) -> Floats:
        each = scores.counting_excluded_as(correct)
        return mean_of_runs(groups.means(each.values.astype(float), each.counted.astype(float)))

    low = bound(False)
    return low, low if scores.is_complete else bound(True)


def wilson_interval(mean: Floats, variance: Floats, size: Floats) -> Estimates:
    """For a mean of `size` scores from 0 to 1, each of which has that variance."""
    low = mean - _wilson_margin(mean, variance, size)
    high = mean + _wilson_margin(1 - mean, variance, size)
    return Estimates(mean, low.clip(0, 1), high.clip(0, 1))


def _wilson_margin(distance: Floats, variance: Floats, size: Floats) -> Floats:
    """How far a score interval extends toward an end of the scale that is `distance` away.

    Wilson's idea is to test each candidate mean by the variance that it would have. Here that is
    the variance after moving a share of the clusters to that end: (1 - s)(variance + s distance²)
    for a shift of s distance. On scores of 0 and 1 this is Wilson's interval exactly.
    """
    k = Z**2 / size
    slope = k * (distance**2 - variance)
    root = np.sqrt(slope**2 + 4 * (1 + k) * k * variance * distance**2)
    return np.where(distance > 0, safe_divide(slope + root, 2 * (1 + k) * distance), 0)


def estimate_difference(deltas: Floats, scale: int, paired: Floats, groups: Groups) -> Estimates:
    """The mean of `deltas / scale` over the items where `paired` is 1."""
    return bonett_price_interval(*difference_moments(deltas, scale, paired, groups), LEVEL, 1)


def difference_moments(deltas: Floats, scale: int, paired: Floats, groups: Groups) -> Moments:
    deltas, paired = deltas[groups.items], paired[groups.items]
    mean = safe_divide(groups.total(deltas), groups.total(paired) * scale)
    return mean, *groups.variance(mean, deltas / scale, paired)


def bonett_price_interval(
    mean: Floats, variance: Floats, size: Floats, level: float, reach: float
) -> Estimates:
    """A normal interval, after adding a cluster that is gained and one that is lost, by `reach`."""
    centre = mean * size / (size + 2)
    mean_square = (size * (variance + mean**2) + 2 * reach**2) / (size + 2)
    half = z_quantile(level) * np.sqrt((mean_square - centre**2) / (size + 2))
    return Estimates(mean, (centre - half).clip(-1, 1), (centre + half).clip(-1, 1))
