"""Allows for variance between runs, where each run draws examples of its own.

More items say nothing about that variance: only the few runs do, so it takes Student's t. The
margins for items and for runs add in squares (Banerjee, 1961), which keeps the level whichever of
the two is the larger.
"""

from collections.abc import Callable
from functools import lru_cache
from math import atan2, cos, hypot, pi, sin, sqrt
from statistics import NormalDist

import numpy as np

from runband.stats.scores import Floats

_MIN_TAIL = 1e-15
_MAX_T = 1e15
_NORMAL = NormalDist()


def _standard_error(by_run: Floats, least: float) -> Floats:
    error: Floats = np.std(by_run, axis=-1, ddof=1) / sqrt(by_run.shape[-1])
    return np.maximum(least, error)


def run_margin(by_run: Floats, level: float, least_error: float = 0) -> Floats:
    """The half-width of an interval for the mean over runs. 0 with one run, which shows none."""
    if (runs := by_run.shape[-1]) < 2:
        return np.zeros(by_run.shape[:-1])
    return t_quantile(level, runs - 1) * _standard_error(by_run, least_error)


def combined_p(item_p: float, difference: float, by_run: Floats, least_error: float = 0) -> float:
    """The level at which the two margins together just reach the difference."""
    by_run = by_run[~np.isnan(by_run)]
    error = float(_standard_error(by_run, least_error)) if len(by_run) > 1 else 0
    if item_p >= 1 or not error:
        return item_p
    freedom, item_z = len(by_run) - 1, z_quantile(item_p)

    def is_covered(t: float) -> bool:
        items = abs(difference) * z_quantile(t_tail(t, freedom)) / item_z
        return hypot(items, t * error) >= abs(difference)

    return max(item_p, float(f"{t_tail(_least(is_covered), freedom):.6g}"))


def z_quantile(level: float) -> float:
    """The value that a standard normal exceeds, in either direction, with that probability."""
    return -_NORMAL.inv_cdf(max(level, 1e-300) / 2)


@lru_cache(maxsize=256)
def t_quantile(level: float, freedom: int) -> float:
    return _least(lambda t: t_tail(t, freedom) <= level)


def t_tail(t: float, freedom: int) -> float:
    """The two-sided tail of Student's t, by its finite series for whole degrees of freedom."""
    angle, is_odd = atan2(t, sqrt(freedom)), freedom % 2
    term, total = cos(angle) if is_odd else 1.0, 0.0
    for power in range(is_odd, freedom - 1, 2):
        total += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    inside = 2 / pi * (angle + sin(angle) * total) if is_odd else sin(angle) * total
    return max(_MIN_TAIL, 1 - inside)


def _least(holds: Callable[[float], bool]) -> float:
    """The least positive t at which a monotone condition holds, by bisecting its logarithm."""
    low, high = 1 / _MAX_T, _MAX_T
    for _ in range(40):
        middle = sqrt(low * high)
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
