"""Only while a job retries its errors is their failing again no sign of an outage."""

import sqlite3
from contextlib import closing

import pytest

import runband
from runband.calls import Failure, Fault, Reply
from tests.project import job_of, resume, set_timings, sums
from tests.strategies.conftest import install, model  # noqa: F401


def retrying():
    with closing(sqlite3.connect(".runband/runband.db")) as database:
        return [flag for (flag,) in database.execute("SELECT retrying FROM jobs")]


@pytest.mark.parametrize("errors", [0, 1])
def test_it_ends_with_the_retry(model, monkeypatch, errors):  # noqa: F811
    complete = model.complete

    async def refuses_some(self, request):
        if request.position < errors:
            raise Failure(Fault.PERMANENT, "too long")
        return await complete(self, request)

    monkeypatch.setattr(model, "complete", refuses_some)
    assert runband.run(job_of(sums(3))).variants[0].outcomes.error == errors
    assert resume().job.status == "succeeded"
    assert retrying() == [False]


@pytest.mark.slow
def test_an_outage_in_a_later_round_of_a_retried_job_pauses_it(model, monkeypatch):  # noqa: F811
    """Its early verdict came of errors, so once they are retried it needs more items."""
    set_timings(monkeypatch, outage_timeout=0.5, first_backoff=0.002)
    asked, is_retry = set(), False

    async def complete(self, request):
        if is_retry and request.position not in asked:
            raise Failure(Fault.UNREACHABLE, "no connection")
        asked.add(request.position)
        is_second = request.messages[0]["role"] == "system"
        if not (is_second or is_retry):
            raise Failure(Fault.PERMANENT, "too long")
        return Reply(f"The answer is {request.item.target}.")

    monkeypatch.setattr(model, "complete", complete)
    variants = {
        "direct": {"strategy": "direct"},
        "second": {"strategy": "direct", "system": "Add."},
    }
    job = job_of(sums(400), variants=variants, stop_early=True, errors="wrong", max_wait=0)
    first = runband.run(job)
    assert first.stop_early.stopped
    is_retry = True
    report = resume()
    assert (report.job.status, report.job.reason_code) == ("paused", "provider_down")
    assert [variant.outcomes.error for variant in report.variants] == [0, 0]
