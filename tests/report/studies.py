"""Studies written as strings: one for each run, with a letter for each item."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from zlib import crc32

import numpy as np

from runband.report.study import (
    OUTCOME_CODES,
    RULE_CODES,
    ItemFacts,
    Study,
    SuiteStudy,
    TaskStudy,
    TrialBlock,
    VariantInfo,
)
from runband.trials import Outcome, Rule, Spend, Trial

OUTCOMES = {
    "1": Outcome.CORRECT,
    "0": Outcome.WRONG,
    "n": Outcome.NO_ANSWER,
    "t": Outcome.TRUNCATED,
    "e": Outcome.ERROR,
}
UNFINISHED = "."
ITEMS_PER_BLOCK = 100
SPEND = Spend(1, 10, 5, 0.01, 0.01)


def right(correct, items):
    return "1" * correct + "0" * (items - correct)


def ballots(correct, agreeing, calls):
    """A vote in which no sample is right before the vote is."""
    first_right = correct.index(1) + 1 if 1 in correct else 0
    lists = {"correct": correct, "agreeing": agreeing, "calls": calls}
    return {**lists, "drawn": len(correct), "first_right": first_right}


def blocks(trials):
    for _, some in groupby(trials, lambda trial: trial.position // ITEMS_PER_BLOCK):
        rows = [(*t[:3], OUTCOME_CODES[t.outcome], RULE_CODES[t.rule], *t.spend) for t in some]
        table = np.array(rows, float)
        yield TrialBlock(*table[:, :5].astype(int).T, table[:, 5:])


def study(variants, *, clusters=None, slices=None, spends=None, edit=None, **settings):
    """The first variant is the baseline. `edit` may replace each trial."""
    names, tables = list(variants), list(variants.values())
    size, runs = len(tables[0][0]), len(tables[0])
    trials = [
        Trial(
            position,
            variant,
            run,
            OUTCOMES[letters[position]],
            Rule.STATED if letters[position] in "01" else None,
            (spends or {}).get(names[variant], SPEND),
        )
        for position in range(size)
        for variant, table in enumerate(tables)
        for run, letters in enumerate(table)
        if letters[position] != UNFINISHED
    ]
    trials = [*map(edit, trials)] if edit else trials
    items = [
        ItemFacts(f"item-{n}", clusters[n] if clusters else n, n, slices[n] if slices else {})
        for n in range(size)
    ]
    defaults = {
        "id": "job-1",
        "name": "bills",
        "status": "succeeded",
        "reason": None,
        "item_count": size,
        "seeds": list(range(7, 7 + runs)),
        "created_at": datetime(2026, 2, 18, tzinfo=UTC),
        "finished_at": None,
        "arms": [
            VariantInfo(n, "direct", "lab/m", None if n == names[0] else names[0]) for n in names
        ],
        "alpha": 0.05,
        "margin": 0.02,
        "errors_are_wrong": False,
        "warnings": [],
        "items": iter(items),
        "trials": blocks(trials),
        "detailed": (trial for trial in trials if trial.detail),
    }
    return Study(**defaults | settings)


def bills():
    """Accuracies and tokens like those of the simulator's bills."""
    return study(
        {
            "previous": [right(n, 60) for n in (18, 22, 19)],
            "stepwise": [right(n, 60) for n in (54, 54, 55)],
        },
        spends={
            "previous": Spend(1, 71, 2, None, None),
            "stepwise": Spend(1, 77, 56, None, None),
        },
    )


def task(name, variants, weight=1, *, dataset=None, **settings):
    """Tasks share items only if they name one `dataset`."""
    made = study(variants, **{"id": f"job-{name}", "name": f"all/{name}"} | settings)
    first = crc32((dataset or name).encode()) << 24
    items = (
        each._replace(cluster=first + each.cluster, fingerprint=first + each.fingerprint)
        for each in made.items
    )
    return TaskStudy(name, weight, replace(made, items=items))


def suite(*tasks, **settings):
    defaults = {"id": "suite-1", "name": "all", "status": "succeeded", "reason": None}
    created = datetime(2026, 2, 18, tzinfo=UTC)
    return SuiteStudy(**defaults | settings, created_at=created, finished_at=None, tasks=tasks)
