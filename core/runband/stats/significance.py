"""The exact sign-flip permutation test, and Holm's adjustment for multiple comparisons."""

from collections.abc import Sequence
from functools import cache
from math import ceil, exp, log, sqrt

import numpy as np
from numpy.typing import NDArray

from runband.stats.scores import Floats, Ints

MAX_SUMS = 2**18
"""Bounds time and memory: the most values that the sum with flipped signs may take."""


def sign_flip_p(totals: Ints, max_sums: float = MAX_SUMS) -> float:
    """The probability that random signs on these integers give a sum at least as far from 0."""
    totals = _on_lattice(totals[totals != 0], min(max_sums, MAX_SUMS))
    gains, losses = int(totals[totals > 0].sum()), -int(totals[totals < 0].sum())
    if gains == losses:
        return 1.0
    sizes, counts = np.unique(np.abs(totals), return_counts=True)
    tail = _lower_tail(sizes, counts, min(gains, losses))
    return min(1.0, float(f"{2 * tail:.12g}"))  # the digits beyond are rounding noise


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted


def _on_lattice(totals: Ints, max_sums: float) -> Ints:
    """The totals in their largest common unit, or rounded to a coarser one if need be.

    Rounding ignores signs, so the test on rounded totals still keeps its level exactly.
    """
    sizes = np.abs(totals) // max(1, np.gcd.reduce(totals))
    excess = _span(sizes, np.ones_like(sizes)) / max_sums
    if excess > 1:
        sizes = np.maximum(1, np.rint(sizes / excess)).astype(np.int64)
    return np.asarray(np.sign(totals) * sizes)


def _span(sizes: Ints, counts: Ints) -> int:
    """How many sums around the mean hold all but 1e-15 of the probability (Hoeffding's bound)."""
    squares = (counts * sizes.astype(float) ** 2).sum()
    return min(int(counts @ sizes), ceil(8.4 * sqrt(squares))) + 1


def _lower_tail(sizes: Ints, counts: Ints, limit: int) -> float:
    """The probability that the sizes picked by fair coins add up to `limit` or less.

    The sum's distribution is a convolution, done here by FFT. An FFT would lose a far tail in
    rounding, so the coins are first biased to centre the sum on `limit`, and the bias is then
    divided out.
    """
    if limit == 0:
        return 0.5 ** int(counts.sum())
    tilt = _centring_tilt(sizes, counts, limit)
    span = _span(sizes, counts)
    length = 1 << span.bit_length()
    probabilities = _sum_distribution(sizes, counts, _heads_probability(sizes, tilt), length)
    below = np.arange(min(limit, length // 2) + 1)
    tilted_tail = np.sum(probabilities[(limit - below) % length] * np.exp(-tilt * below))
    log_scale = np.sum(counts * np.log1p(np.expm1(-tilt * sizes) / 2)) + tilt * limit
    return exp(log(tilted_tail) + log_scale)


def _heads_probability(sizes: Ints, tilt: float) -> Floats:
    odds = np.exp(-tilt * sizes)
    return np.asarray(odds / (1 + odds))


def _centring_tilt(sizes: Ints, counts: Ints, target: int) -> float:
    """The tilt that centres the sum on `target`. By convexity, no Newton step overshoots."""
    tilt = 0.0
    while True:
        heads = _heads_probability(sizes, tilt)
        means = counts * heads * sizes
        excess = float(means.sum()) - target
        if excess <= 0.5:
            return tilt
        tilt += excess / float((means * (1 - heads) * sizes).sum())


def _sum_distribution(sizes: Ints, counts: Ints, heads: Floats, length: int) -> Floats:
    """The probability of each sum, modulo `length`, which is a power of two."""
    roots = _roots_of_unity(length)
    live = np.arange(length // 2 + 1)
    values = np.ones(len(live), complex)
    for index in np.argsort(-counts, kind="stable"):
        phases = roots[live * sizes[index] & (length - 1)]  # as `% length`, but faster
        values *= (1 + heads[index] * (phases - 1)) ** counts[index]
        matters = np.abs(values) > 1e-20  # with many clusters, nearly all die out at once
        live, values = live[matters], values[matters]
    spectrum = np.zeros(length // 2 + 1, complex)
    spectrum[live] = values
    return np.fft.irfft(spectrum, length)


@cache  # `MAX_SUMS` keeps all of them together to some tens of megabytes
def _roots_of_unity(length: int) -> NDArray[np.complex128]:
    return np.asarray(np.exp(-2j * np.pi * np.arange(length) / length))
