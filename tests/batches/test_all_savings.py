"""`batch`, the prompt cache and `stop_early` in one job."""

import pytest

import runband
from tests.batches.helpers import QUICK
from tests.project import job_of, set_timings, sums

PRICE = {"input": 1.0, "output": 4.0, "cached_input": 0.1, "cache_write": 1.25}
MODELS, SAMPLES = ("acc-5", "acc-95"), 2


def test_together_they_give_the_verdict_and_the_providers_bill(lab, kind, monkeypatch):
    set_timings(monkeypatch, **QUICK)
    provider = lab("--prompt-cache", kind=kind, prices=dict.fromkeys(MODELS, PRICE))
    shown = [row | {"working": "word " * 600} for row in sums(2, start=500)]
    examples = {"dataset": {"items": shown}, "chain": "working", "count": 2}
    of = {"strategy": "cot", "examples": examples}
    vote = {"strategy": "self_consistency", "samples": SAMPLES, "of": of}
    variants = {model: vote | {"model": f"lab/{model}"} for model in MODELS}

    report = runband.run(job_of(sums(200), variants=variants, batch=True, stop_early=True))

    ledger = provider.stats()
    assert (report.comparisons[0].verdict, report.job.items_finished) == ("better", 50)
    assert ledger["batch_lines_billed"] == ledger["answered"] == 50 * len(MODELS) * SAMPLES
    cached, stored, read = (ledger[f"{n}_tokens"] for n in ("cached", "cache_write", "input"))
    assert cached > 0.8 * read
    live = read - cached - stored + 0.1 * cached + 1.25 * stored + 4 * ledger["output_tokens"]
    assert report.total.spent_usd == pytest.approx(live / 2 / 1e6)
    assert not report.total.unconfirmed_usd
