"""How often a suite shows a false verdict, and how often the intervals of its means cover.

`python -m benchmarks.suites` prints each situation's rates, from more suites than the tests take.
"""

from typing import NamedTuple

import numpy as np
import pytest

from runband.report.study import OUTCOME_CODES, ItemFacts, TaskStudy, TrialBlock, VariantInfo
from runband.report.suite import build_suite_report
from tests.report.studies import study, suite
from tests.stats.test_claims import covered


class Situation(NamedTuple):
    seeds: int = 1
    sizes: tuple[int, int] = (30, 400)
    """Each task's items are drawn from this range."""
    uneven: float = 1
    """Weights differ by up to this factor."""
    shared: bool = False
    """Whether the tasks score the same replies to the same items."""
    group: int = 1
    errors: float = 0
    """The share of the hardest quarter that fails, in every variant but the baseline."""
    draws: float = 0
    """How far a draw of examples moves a run, in every task at once."""
    gaps: float = 0
    """The largest true difference in a task. They cancel in the mean."""
    lopsided: bool = False
    """Whether the first task is the smallest and the rest the largest, and only the gaps differ."""


SITUATIONS = {
    "one seed": Situation(),
    "three seeds": Situation(seeds=3),
    "uneven weights": Situation(uneven=100),
    "small tasks": Situation(sizes=(5, 30), uneven=10),
    "groups": Situation(group=5, uneven=10),
    "shared items": Situation(shared=True),
    "errors": Situation(errors=0.15),
    "draws": Situation(seeds=3, draws=0.03),
    "gaps that cancel": Situation(gaps=0.1, uneven=10),
    "gaps in a small task": Situation(gaps=0.14, lopsided=True),
}
TASKS, VARIANTS = (2, 3, 5, 9), (2, 3, 6)


def simulate(rng, situation, tasks, variants):
    """A suite, with each task's true accuracy by variant, and the weights."""
    seeds, drawn = situation.seeds, situation.draws > 0
    weights = situation.uneven ** rng.random(tasks)
    weights /= weights.sum()
    gaps = rng.uniform(-0.5, 0.5, (tasks, variants)) * situation.gaps * (np.arange(variants) > 0)
    truth = rng.uniform(0.15, 0.85, (tasks, 1)) + gaps - weights @ gaps
    luck = rng.normal(0, situation.draws, (variants, seeds))
    arms = [
        VariantInfo(f"v{n}", "cot", "m", "v0" if n else None, drawn=drawn) for n in range(variants)
    ]
    made, hardness = [], None
    for task in range(tasks):
        if hardness is None or not situation.shared:
            size = int(np.exp(rng.uniform(*np.log(situation.sizes))))
            size = situation.sizes[task > 0] if situation.lopsided else size
            clusters, first = np.arange(size) // situation.group, task * 10**6
            hardness = difficulties(rng, size, variants, seeds)[clusters]
            if situation.lopsided:
                hardness = hardness[:, :1].repeat(variants, axis=1)
        codes = np.where(
            hardness < truth[task, :, None] + luck, *map(OUTCOME_CODES.get, ("correct", "wrong"))
        )
        failed = (hardness > 0.75) & (rng.random(hardness.shape) < situation.errors)
        codes[:, 1:][failed[:, 1:]] = OUTCOME_CODES["error"]
        keys, rules = np.indices(codes.shape).reshape(3, -1), np.zeros(codes.size, int)
        job = study(
            {"v0": ["1"] * seeds},
            arms=arms,
            item_count=size,
            items=[
                ItemFacts(str(n), first + c, first + n, {}) for n, c in enumerate(clusters.tolist())
            ],
            trials=[TrialBlock(*keys, codes.ravel(), rules, np.ones((codes.size, 5)))],
        )
        made.append(TaskStudy(f"t{task}", weights[task], job))
    return suite(*made), truth, weights


def difficulties(rng, size, variants, seeds):
    """Uniform for each trial. Most are the item's own, or the item's for that variant."""
    kinds = (
        rng.random((size, 1, 1)),
        rng.random((size, variants, 1)),
        rng.random((size, variants, seeds)),
    )
    which = rng.random((size, variants, 1))
    return np.where(which < 0.5, kinds[0], np.where(which < 0.9, kinds[1], kinds[2]))


def rates(name, suites, tasks=TASKS, variants=VARIANTS):
    """False verdicts anywhere in the table, and how often the two kinds of mean are covered."""
    rng, found = np.random.default_rng([21, list(SITUATIONS).index(name)]), []
    for _ in range(suites):
        made, truth, weights = simulate(
            rng, SITUATIONS[name], rng.choice(tasks), rng.choice(variants)
        )
        report, means = build_suite_report(made), weights @ truth
        rows = zip([*report.tasks, report], [*truth, means], strict=True)
        is_false = any(
            {"better": 1, "worse": -1}[each.verdict] * (levels[n] - levels[0]) < 1e-9
            for row, levels in rows
            for n, each in enumerate(row.comparisons, 1)
            if each.verdict != "unmeasured"
        )
        gaps = means[1:] - means[0]
        found.append((is_false, covered(report.variants, means), covered(report.comparisons, gaps)))
    return np.mean(found, axis=0)


@pytest.mark.slow
def test_few_suites_show_a_false_verdict_and_their_means_are_covered():
    found = {name: rates(name, 25, [4], [2]) for name in SITUATIONS}
    false, *coverage = np.mean([*found.values()], axis=0)
    assert false <= 0.055, found
    assert min(coverage) >= 0.93, found
    assert min(min(each[1:]) for each in found.values()) >= 0.8, found


@pytest.mark.parametrize(("size", "verdict"), [(30, "unmeasured"), (300, "better")])
def test_a_small_task_that_shows_no_change_leaves_the_mean_in_doubt(size, verdict):
    gains = study({"old": ["0" * 20 + "1" * 380], "new": ["1" * 400]})
    same = study({"old": ["1" * size], "new": ["1" * size]}, clusters=range(400, 400 + size))
    (mean,) = build_suite_report(
        suite(TaskStudy("a", 1, gains), TaskStudy("b", 1, same))
    ).comparisons
    assert (mean.difference, mean.verdict) == (pytest.approx(0.025), verdict)
    assert (mean.interval[0] < 0) == (verdict == "unmeasured")
