"""A variant's scores, their mean, and the band."""

from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Scores:
    """Trials' scores, with one row for each item and one column for each run."""

    values: Bools | Floats
    """Whether each was correct, or else its number from 0 to 1. 0 where it is not counted."""
    counted: Bools
    """False for a trial that is excluded, as an error is."""
    drawn: bool = False
    """Whether each run drew its own examples, which move all of its items together."""
    failed: Bools | None = None
    """The errors, where they are not just those that `counted` leaves out."""

    @property
    def answered(self) -> Bools:
        """The trials that ended in no error."""
        return self.counted if self.failed is None else ~self.failed

    @property
    def is_complete(self) -> bool:
        """Whether no trial is excluded."""
        return bool(self.counted.all())

    def by_run_without_errors(self) -> Floats:
        scored = self.answered & self.counted
        return safe_divide(sum_by_run(self.values * scored), sum_by_run(scored))

    def by_item(self) -> tuple[Floats, Floats]:
        """Each item's value and weight, whose mean varies as that of the runs' values does."""
        per_trial = 1 / np.maximum(1, sum_by_run(self.counted))  # every run weighs the same
        weights = self.counted @ per_trial
        return np.nan_to_num(safe_divide(self.values @ per_trial, weights)), weights

    def unseen_variance(self) -> float:
        """What to add to the variance of that mean, for what the items cannot show."""
        return 0

    def by_run(self) -> Floats:
        """Each run's value."""
        return safe_divide(sum_by_run(self.values), sum_by_run(self.counted))

    def select_runs(self, runs: list[int]) -> "Scores":
        return Scores(self.values[:, runs], self.counted[:, runs], self.drawn)

    def counting_excluded_as(self, correct: bool) -> "Scores":
        if self.failed is None and self.is_complete:
            return self
        filled = np.where(self.counted, self.values, correct)
        return Scores(filled, np.ones_like(self.counted), self.drawn)

    def changes_from(self, baseline: "Scores", both: Bools) -> tuple[NDArray[Any], float]:
        """Terms for the trials in `both` whose mean is the difference, and how large one can be.

        They are integers if both sides' scores are pass or fail.
        """
        own = self.values.astype(np.int8) if self.values.dtype == bool else self.values
        return (own - baseline.values) * both, 1


def sum_by_run(trials: NDArray[Any]) -> NDArray[Any]:
    """Each column's sum. NumPy is slow on narrow rows, so whole numbers go by a product."""
    if trials.dtype.kind == "f":  # their sum depends on the order
        return np.asarray(trials.sum(axis=0))
    return np.asarray(np.ones(len(trials)) @ trials.astype(float), np.int64)


def sum_by_item(trials: NDArray[Any]) -> NDArray[Any]:
    """Each row's sum, as `sum_by_run` gives each column's."""
    if trials.dtype.kind == "f":
        return np.asarray(trials.sum(axis=1))
    return np.asarray(trials.astype(float) @ np.ones(trials.shape[1]), np.int64)


def safe_divide(part: Floats | Ints, whole: Floats | Ints) -> Floats:
    """Divides elementwise, giving NaN where the denominator is not positive."""
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def mean_of_runs(accuracies: Floats) -> Floats:
    """The mean along the last axis, without the runs that counted no trial."""
    is_known = ~np.isnan(accuracies)
    return safe_divide(np.where(is_known, accuracies, 0).sum(axis=-1), is_known.sum(axis=-1))


def band(accuracies: Floats) -> float | None:
    """The range of the runs' accuracies. With over three runs, its mean over every three."""
    ordered = np.sort(accuracies[~np.isnan(accuracies)])
    runs = len(ordered)
    if runs < 2:
        return None
    if runs <= 3:
        return float(ordered[-1] - ordered[0])
    # Three runs span the gap between two neighbours unless all three lie on one side of it.
    one_sided = np.array([comb(below, 3) + comb(runs - below, 3) for below in range(1, runs)])
    return float(np.sum(np.diff(ordered) * (1 - one_sided / comb(runs, 3))))
