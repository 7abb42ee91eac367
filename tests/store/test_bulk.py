import pytest
from sqlalchemy import select

from runband.store import bulk, studies, tables
from runband.store.database import as_json, from_json
from tests.project import figures, job_of, sums
from tests.store.stored import queued_job


@pytest.mark.parametrize("most_bytes", [bulk.BYTES_PER_ARRAY, 100])
def test_rows_come_back_as_they_were(embedded, monkeypatch, most_bytes):
    monkeypatch.setattr(bulk, "BYTES_PER_ARRAY", most_bytes)
    key = queued_job(embedded.database, 1)
    texts = ["null", "", "'); %s $1 ? \\u0000 \"é😀\n", as_json("\0")]
    costs = [0.1 + 0.2, 5e-324, 1.7e308, None]
    rows = [
        (
            key,
            0,
            0,
            n,
            text,
            bytes([0, 92, 255]),
            text,
            False,
            True,
            2**63 - 1,
            None,
            cost,
            text,
            "call",
            None,
            text,
        )
        for n, (text, cost) in enumerate(list(zip(texts, costs, strict=True)) * 75)
    ]
    with embedded.database.writing() as connection:
        bulk.insert_rows(connection, tables.calls, rows)
        assert connection.execute(select(tables.calls).order_by("run")).all() == rows


@pytest.mark.parametrize("value", [2**64 + 1, -(2**63) - 1, 2**53 + 1, ["\ufffd", float("inf")]])
def test_stored_json_is_exact(value):
    written = ["\ud800", *value[1:]] if isinstance(value, list) else value
    assert repr(from_json(as_json(written))) == repr(value)


def test_a_report_does_not_depend_on_how_its_trials_are_fetched(embedded, monkeypatch):
    rows = [{**row, "old": ["1", row["answer"]], "new": [row["answer"], "?"]} for row in sums(11)]
    variants = {name: {"strategy": "raw", "model": f"replay/{name}"} for name in ("old", "new")}
    job = job_of(rows, seeds=2, variants=variants)
    whole = figures(embedded.run(job))
    assert [run["accuracy"] for v in whole["variants"] for run in v["runs"]] == [0, 1, 1, 0]
    for size in (1, 13):
        monkeypatch.setattr(studies, "TRIALS_PER_BLOCK", size)
        assert figures(embedded.run(job)) == whole
