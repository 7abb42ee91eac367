"""Jobs that a biased judge scored and people partly labelled, drawn from a known truth."""

import gzip
import json
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from runband.stats.corrected import corrected, corrected_difference

Z = NormalDist().inv_cdf(0.975)


class Design(NamedTuple):
    labels: int = 50
    items: int = 1000
    runs: int = 1
    cluster_size: int = 1
    steps: int = 1
    """1 for pass or fail, 4 for a scale of five grades."""
    judge_errors: float = 0
    whole_items: bool = False
    """Whether people label all the runs of an item, in place of single trials."""

    @property
    def clusters(self):
        return np.arange(self.items) // self.cluster_size


def noise(rng, design, shared=None):
    """Standard normals for each step of each trial, alike within a trial, an item and a cluster.

    With `shared`, they are also like those.
    """
    shape = design.items, design.runs, design.steps
    own = (
        0.6 * rng.normal(size=design.items)[design.clusters, None, None]
        + 0.6 * rng.normal(size=(design.items, 1, 1))
        + 0.4 * rng.normal(size=(*shape[:2], 1))
        + 0.12**0.5 * rng.normal(size=shape)
    )
    return own if shared is None else 0.9 * shared + 0.19**0.5 * own


def happens(normals, chance):
    return normals < NormalDist().inv_cdf(min(max(chance, 1e-12), 1 - 1e-12))


def shares(passed):
    """Of each trial's steps. NumPy's mean is slow on so short an axis."""
    return sum(step.astype(float) for step in passed.transpose(2, 0, 1)) / passed.shape[2]


def scored(rng, design, normals, rate, bias, slips):
    """The judge's scores and people's. The judge is off by `bias`, as far as the scale allows.

    It also errs on a share `slips` of the trials in each direction, which cancel.
    """
    bias = min(max(bias, -rate), 1 - rate)
    slips = min(slips, 1 - rate - max(bias, 0), rate + min(bias, 0))
    people, errors = happens(normals, rate), noise(rng, design)
    false_fail = happens(errors, (max(-bias, 0) + slips) / rate)
    false_pass = happens(errors, (max(bias, 0) + slips) / (1 - rate))
    judged = shares(np.where(people, ~false_fail, false_pass))
    judged[rng.random(judged.shape) < design.judge_errors] = np.nan
    return judged, shares(people)


def sample(rng, design):
    """Which trials are labelled."""
    shape = design.items, 1 if design.whole_items else design.runs
    return rng.permutation(shape[0] * shape[1]).reshape(shape) < design.labels


def wilson_width(labels):
    given = labels[~np.isnan(labels)]
    count, rate = len(given), given.sum() / len(given)
    return 2 * Z * np.sqrt(count * rate * (1 - rate) + Z**2 / 4) / (count + Z**2)


def coverage(jobs, truth, clusters):
    """Of jobs' scores and labels: the share covered, the mean width, and Wilson's on the labels."""
    rows = []
    for judged, labels in jobs:
        found = corrected(judged, labels, clusters)
        rows.append(
            (found.low <= truth <= found.high, found.high - found.low, wilson_width(labels))
        )
    return np.mean(rows, axis=0)


def simulated_coverage(design, rate, bias, slips, jobs):
    rng = np.random.default_rng(round(rate * 1000))

    def job():
        judged, people = scored(rng, design, noise(rng, design), rate, bias, slips)
        return judged, np.where(sample(rng, design), people, np.nan)

    return coverage((job() for _ in range(jobs)), rate, design.clusters)


def simulated_differences(design, rates, overlap, jobs, slips=0.03):
    """The judge is 7 points high on the variant, and 7 low on the baseline.

    About a share `overlap` of the variant's labels are on the trials that the baseline's are on.
    """
    rng, found = np.random.default_rng(round(sum(rates) * 1000)), []
    for _ in range(jobs):
        normals, first = noise(rng, design), sample(rng, design)
        second = np.where(rng.random((design.items, 1)) < overlap, first, sample(rng, design))
        sides = (noise(rng, design, normals), 0.07, first), (normals, -0.07, second)
        estimates = []
        for rate, (own, bias, labelled) in zip(rates, sides, strict=True):
            judged, people = scored(rng, design, own, rate, bias, slips)
            estimates.append(corrected(judged, np.where(labelled, people, np.nan), design.clusters))
        found.append(corrected_difference(*estimates))
    return np.array(found).T


def nq301(shared, name, system=None):
    """GPT-4's scores and people's, each as one run."""
    with gzip.open(shared / "nq301" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if row.get("system") == system]
    rows.sort(key=lambda row: row["question_id"])
    return [np.array([[row[key]] for row in rows], float) for key in ("gpt4", "human")]


def resampled(judged, people, jobs):
    """`coverage` for jobs of 1,000 of these items, drawn with replacement, with 50 labels."""
    rng, design = np.random.default_rng(0), Design()
    draws = (rng.integers(len(people), size=design.items) for _ in range(jobs))
    made = ((judged[each], np.where(sample(rng, design), people[each], np.nan)) for each in draws)
    return coverage(made, people.mean(), design.clusters)
