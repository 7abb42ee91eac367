"""The list of items finds the gains and losses that the report counts, on every metric."""

import json
import random
from contextlib import closing

import pytest

from runband.embedded import Embedded
from runband.store.item_search import ItemFilter, search_items
from runband.store.pairing import PairedJob, Pairing
from tests.checks.judges import Judge, by_name, longer

COLOURS = ["red", "green", "blue"]


def application(salt, reply):
    def app(messages, seed):
        rng = random.Random(f"{salt}{messages}{seed}")
        if rng.random() < 0.08:
            raise ValueError("down")
        return reply(rng)

    return app


def job_with(salt, keys):
    def grade(messages):
        words = messages[-1]["content"].count("red")
        return None if words == 4 else f"{1 + words % 4}/4"

    def reply(rng):
        if keys.get("answer") == "json":
            return json.dumps({name: rng.randrange(2) for name in "abc"})
        return " ".join([rng.choice(COLOURS)] * (1 if "answer" in keys else rng.randint(1, 5)))

    checks = {
        "graded": {"type": "judge", "model": Judge(grade), "rubric": "Good", "scale": [1, 4]},
        "short": {"type": "length", "max_chars": 12},
        "preferred": {"type": "pairwise", "model": Judge(longer)},
    }
    target = {"a": 1, "b": 0, "c": 1} if keys.get("answer") == "json" else None
    items = [{"input": f"q{n}", "target": target or COLOURS[n % 3]} for n in range(25)]
    variants = {v: {"strategy": "raw", "model": application(salt + v, reply)} for v in "ab"}
    return {"dataset": {"items": items}, "variants": variants, "checks": checks, "seeds": 3} | keys


def found(embedded, new, old=None):
    jobs = [embedded.service.find(each.job.id) if each else None for each in (new, old)]
    with embedded.database.snapshot() as connection:
        pairing = Pairing(*(job and PairedJob.of(connection, job) for job in jobs))
        wanted = (ItemFilter(variant=1, change=change) for change in ("gained", "lost"))
        return [len(search_items(connection, pairing, w, 0, 99, 60).positions) for w in wanted]


@pytest.mark.slow
@pytest.mark.parametrize("errors", ["excluded", "wrong"])
@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"metric": "graded"},
        {"metric": "preferred"},
        {"metric": "pass@2"},
        {"metric": "pass^2"},
        {"metric": "field_accuracy", "answer": "json"},
        {"metric": "macro_f1", "answer": {"type": "label", "labels": COLOURS}},
    ],
    ids=lambda keys: keys.get("metric", "accuracy"),
)
def test_within_a_job_and_across_two(project, keys, errors):
    with closing(Embedded()) as embedded:
        old, new = (embedded.run(job_with(salt, keys | {"errors": errors})) for salt in "xy")
        across = embedded.compare(old.job.id, new.job.id).comparisons[1]
        for comparison, against in (new.comparisons[0], None), (across, old):
            counted = by_name(comparison)["accuracy"] if new.metric == "macro_f1" else comparison
            assert counted.gained + counted.lost
            assert found(embedded, new, against) == [counted.gained, counted.lost]
