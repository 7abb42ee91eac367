"""The paired comparison of two variants on the same items, and whether they differ."""

from collections.abc import Sequence
from functools import cached_property
from math import copysign, lcm, sqrt
from typing import NamedTuple

import numpy as np

from runband.stats.draws import combined_p
from runband.stats.intervals import (
    LEVEL,
    Estimates,
    Groups,
    Moments,
    bonett_price_interval,
    difference_moments,
)
from runband.stats.pass_at_k import PassScores
from runband.stats.power import detectable_after, items_needed
from runband.stats.scores import Floats, Ints, Scores, band, safe_divide, sum_by_item, sum_by_run
from runband.stats.significance import holm, sign_flip_p

TOLERANCE = 1e-12
"""Shares that are closer than this differ only by rounding."""

_MAX_SCALE = 2**32  # keeps a sum over a million items exact in a float
_STEPS_OF_A_SCORE = 720_720_000  # the steps of most scales divide it
_SUMS_PER_ROOT = 512  # times the root of the clusters: rounds a typical one to a part in sixty

RunPairing = tuple[list[int], list[int]]
"""Indexes of the variant's runs, and of the baseline's runs that they are paired with."""


class Pair:
    """A variant's scores minus its baseline's, on the trials that both scored."""

    unscored_part = ""
    """Ends the sentence that says that it has no items."""

    def __init__(
        self, variant: Scores, baseline: Scores, clusters: Ints, runs: RunPairing | None = None
    ) -> None:
        """Without `runs`, all runs are paired in order."""
        self.scores, self._clusters, self._runs = (variant, baseline), clusters, runs
        bands = [band(side.by_run()) for side in self.scores]
        self.band = max((each for each in bands if each is not None), default=None)
        if runs:
            variant, baseline = variant.select_runs(runs[0]), baseline.select_runs(runs[1])
        both = variant.counted & baseline.counted
        changes, self.bound = variant.changes_from(baseline, both)
        self.is_whole = changes.dtype == np.int8
        """Whether the scores are pass or fail."""
        self.is_by_run = not isinstance(variant, PassScores)
        self.by_run: Floats = safe_divide(sum_by_run(changes), sum_by_run(both))
        self.has_exclusions = not (variant.is_complete and baseline.is_complete)
        self.has_errors = not all(side.answered.all() for side in self.scores)
        self.drawn = variant.drawn or baseline.drawn
        self._changes, self._both = changes, both
        self._moments: dict[Groups, Moments] = {}

        # An item's delta is a whole number of 1 / scale, so ties stay ties and the test is exact.
        seeds = sum_by_item(both)
        self.scale = min(lcm(*np.flatnonzero(np.bincount(seeds)[1:]) + 1), _MAX_SCALE)
        if not self.is_whole:
            self.scale = min(self.scale * _STEPS_OF_A_SCORE, _MAX_SCALE)
        self.paired = seeds > 0
        self.deltas: Floats = np.rint(sum_by_item(changes) * self.scale / np.maximum(seeds, 1))
        self.items = int(np.count_nonzero(self.paired))
        self.difference = float(self.deltas.sum()) / (max(1, self.items) * self.scale)

    @cached_property
    def cluster_totals(self) -> Floats:
        return np.bincount(self._clusters, self.deltas).astype(float)

    @cached_property
    def reach(self) -> float:
        """How far an item that was not seen may differ.

        For scores that nearly all differ, and by little, a whole point would swamp the evidence.
        """
        if self.is_whole or self.bound > 1 or not self.items:
            return self.bound
        sizes = np.abs(self.deltas[self.paired]) / self.scale
        return min(1.0, max(2 * float(sizes.max()), float(np.mean(sizes == 0))))

    def by_cluster(self) -> tuple[Floats, Floats]:
        """Each cluster's sum of differences, and how many of its items both sides scored."""
        sizes = np.bincount(self._clusters, self.paired).astype(float)
        return self.cluster_totals / self.scale, sizes

    @property
    def outside_band(self) -> bool:
        return self.band is None or abs(self.difference) > self.band + TOLERANCE

    @property
    def band_without_errors(self) -> float:
        """Errors that fall on one run widen its band, which would excuse a loss."""
        return max(band(side.by_run_without_errors()) or 0 for side in self.scores)

    @property
    def varies_by_draw(self) -> bool:
        """Whether the runs drew different examples. A single run shows no such variance."""
        return self.drawn and len(self.by_run) > 1

    @property
    def chance_error(self) -> float:
        """The standard error that runs would show from their trials' luck alone."""
        return float(np.sqrt(self._changes.var(axis=1, ddof=1).mean() / self._changes.size))

    def estimate(self, groups: Groups, level: float = LEVEL) -> Estimates:
        """The difference, with an interval that allows for the excluded trials."""
        counted = self._estimate_counted(groups, level)
        if not self.has_exclusions:
            return counted
        return counted.spanning(*(each._estimate_counted(groups, level) for each in self.extremes))

    @property
    def least_p_value(self) -> float:
        """Above 0 where flipping signs alone would claim too much."""
        return 0.0

    def _estimate_counted(self, groups: Groups, level: float) -> Estimates:
        if groups not in self._moments:  # a report asks at several levels
            paired = self.paired.astype(float)
            self._moments[groups] = difference_moments(self.deltas, self.scale, paired, groups)
        found = bonett_price_interval(*self._moments[groups], level, self.reach)
        if not self.drawn:
            return found
        by_run = groups.means(self._changes.astype(float), self._both.astype(float))
        return found.with_draws(by_run, level, -1)

    @cached_property
    def extremes(self) -> tuple["Pair", "Pair"]:
        """The pair with the excluded trials at their worst for the variant, and at their best."""
        if not self.has_exclusions:
            return self, self
        variant, baseline = self.scores
        lowest, highest = (
            self._of(variant.counting_excluded_as(wins), baseline.counting_excluded_as(not wins))
            for wins in (False, True)
        )
        return lowest, highest

    def with_own_errors_wrong(self) -> "Pair":
        """The pair with the variant's excluded trials counted wrong, and no others."""
        variant, baseline = self.scores
        return self._of(variant.counting_excluded_as(False), baseline)

    def _of(self, variant: Scores, baseline: Scores) -> "Pair":
        return Pair(variant, baseline, self._clusters, self._runs)


class PairedTest:
    """The sign-flip test with Holm's adjustment, for a job that is tested only once."""

    name = "paired test"
    level_divisor = 1
    """The sign-flip test has about this test's power at a level this many times lower."""

    def p_value(self, pair: Pair) -> float:
        item_p = max(self._item_p_value(pair), pair.least_p_value)
        if not pair.varies_by_draw:
            return item_p
        return combined_p(item_p, pair.difference, pair.by_run, self._least_run_error(pair))

    def _least_run_error(self, pair: Pair) -> float:
        return 0

    def _item_p_value(self, pair: Pair) -> float:
        totals = pair.cluster_totals.astype(np.int64)
        if pair.is_whole:
            return sign_flip_p(totals)
        # Fractions take many distinct values, for which the finest lattice is slow.
        return sign_flip_p(totals, _SUMS_PER_ROOT * sqrt(max(1, int(np.count_nonzero(totals)))))

    def adjust(self, p_values: Sequence[float]) -> list[float]:
        return holm(p_values)

    def interval(self, pair: Pair, all_items: Groups, level: float) -> tuple[float, float]:
        """An interval for the difference, at a level. NaN if nothing was scored."""
        _, low, high = pair.estimate(all_items, level)
        return low[0], high[0]

    def shown_level(self, level: float) -> float:
        """The level of the interval that a report shows, for a comparison tested at `level`."""
        return LEVEL

    def items_needed(self, pair: Pair, level: float) -> int | None:
        if not pair.difference or pair.varies_by_draw:
            return None
        null_error = float(np.sum(pair.cluster_totals**2)) ** 0.5 / (pair.items * pair.scale)
        level /= self.level_divisor
        return items_needed(pair.items, pair.difference, null_error, pair.band, level)

    def detectable(self, pair: Pair, level: float, growth: float) -> float | None:
        """The difference that `growth` times the items would detect, if items are what it takes."""
        if not pair.items or pair.varies_by_draw:
            return None
        lowest, highest = pair.extremes
        found = detectable_after(
            *pair.by_cluster(), pair.band, level / self.level_divisor, growth, pair.reach
        )
        found += highest.difference - lowest.difference  # a verdict must outweigh the errors too
        return found if found < 1 else None


SIGN_FLIP = PairedTest()


class Decision(NamedTuple):
    """The result of testing one pair."""

    p_value: float
    """Adjusted over all the comparisons."""
    significant: bool
    measured: bool
    """Significant, outside the band, and still both with the excluded trials at their worst."""
    items_needed: int | None
    """None where more items are not what is missing."""
    errors_may_hide_worse: bool
    """Not measured, yet worse with its own errors wrong, and no others counted at all."""


def decide(pairs: Sequence[Pair], alpha: float, test: PairedTest = SIGN_FLIP) -> list[Decision]:
    """Tests the pairs as one family, adjusting for multiple comparisons."""
    raw = [test.p_value(pair) for pair in pairs]

    def shows(pair: Pair, index: int, direction: float, band: float | None) -> bool:
        """Whether the pair would get a verdict in that direction, in another's place."""
        if pair.difference * copysign(1, direction) <= (band or 0) + TOLERANCE:
            return False
        return test.adjust([*raw[:index], test.p_value(pair), *raw[index + 1 :]])[index] < alpha

    decisions = []
    for index, (pair, p_value) in enumerate(zip(pairs, test.adjust(raw), strict=True)):
        significant = p_value < alpha
        measured = significant and pair.outside_band
        needed = None if measured else test.items_needed(pair, alpha / len(pairs))
        if measured and pair.has_exclusions:
            measured = shows(pair.extremes[pair.difference < 0], index, pair.difference, pair.band)
        hidden = (
            pair.has_errors
            and not measured
            and shows(pair.with_own_errors_wrong(), index, -1, pair.band_without_errors)
        )
        decisions.append(Decision(p_value, significant, measured, needed, hidden))
    return decisions
