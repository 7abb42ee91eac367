"""The dollars for one verdict on a 10-point gap, few-shot with voting, by the provider's ledger.

python -m benchmarks.verdict [--items 1319] [--orders 9]

The job has the shape of GSM8K's usual one: 1,319 questions and 8 worked examples. The provider
speaks Anthropic's API, whose cache charges for writes and needs marks. It runs a batch's calls one
after another, so they all find the cache. A vendor may not, so the worst case is shown too.
"""

import argparse
import tempfile
from math import ceil, isclose, sqrt
from pathlib import Path
from statistics import mean, median, stdev
from typing import NamedTuple

from tests.project import Project, job_of, sums
from tests.servers import running_provider

AIM = 0.05
EXAMPLES, SAMPLES = 8, 5
MODELS = "acc-70", "acc-82"  # voting narrows the gap: on 1,319 items, expect 77.0% and 87.0%
QUESTION_TOKENS, REASONING_TOKENS = 50, 120
PRICE = {"input": 3.0, "output": 15.0, "cached_input": 0.3, "cache_write": 3.75}
BATCH_SHARE = 0.5
QUICK_POLLS = '{"first_batch_poll": 0.02}'
OTHER_SIZES = 1000, 5000, 14_000


class Run(NamedTuple):
    report: dict
    ledger: dict
    usd: float
    usd_if_no_hits: float
    """With every read of the cache billed as a write."""

    @property
    def items(self):
        return self.report["job"]["items_finished"]

    @property
    def comparison(self):
        return self.report["comparisons"][0]


def filler(sentence, tokens):
    return sentence * (4 * tokens // len(sentence))


def problems(count, start=0):
    story = filler("A shop counts its stock. ", QUESTION_TOKENS)
    return [row | {"question": story + row["question"]} for row in sums(count, start)]


def voting_job(items, seed, **savings):
    working = filler("Add the next column. ", REASONING_TOKENS)
    shown = [row | {"working": working} for row in problems(EXAMPLES, start=items)]
    examples = {"dataset": {"items": shown}, "chain": "working", "count": EXAMPLES}
    of = {"strategy": "cot", "examples": examples}
    vote = {"strategy": "self_consistency", "samples": SAMPLES, "of": of}
    variants = {model: vote | {"model": f"lab/{model}"} for model in MODELS}
    return job_of([], dataset={"path": "items.jsonl"}, variants=variants, seeds=[seed], **savings)


def dollars(ledger, per_cached_token):
    cached, written = ledger["cached_tokens"], ledger["cache_write_tokens"]
    total = (
        (ledger["input_tokens"] - cached - written) * PRICE["input"]
        + cached * per_cached_token
        + written * PRICE["cache_write"]
        + ledger["output_tokens"] * PRICE["output"]
    )
    assert ledger["batch_lines_billed"] in (0, ledger["answered"]), "some calls were made live"
    return total / 1e6 * (BATCH_SHARE if ledger["batch_lines_billed"] else 1)


def run(provider, items, seed=0, *, caching=True, **savings):
    """One job in a new home, with an empty cache. Its report must equal the provider's bill."""
    provider.reset()
    provider.settings(prompt_cache=caching)
    with tempfile.TemporaryDirectory() as home:
        project = Project(Path(home), {"RUNBAND_HOME": home, "RUNBAND_TEST_TIMINGS": QUICK_POLLS})
        project.use(provider, "anthropic", concurrency=100, prices=dict.fromkeys(MODELS, PRICE))
        project.write("items.jsonl", problems(items))
        report = project.json("run", project.write("job.yaml", voting_job(items, seed, **savings)))
    ledger, total = provider.stats(), report["total"]
    usd = dollars(ledger, PRICE["cached_input"])
    assert isclose(total["spent_usd"], usd) and not total["unconfirmed_usd"], (total, usd)
    assert ledger["answered"] == report["job"]["items_finished"] * len(MODELS) * SAMPLES
    return Run(report, ledger, usd, dollars(ledger, PRICE["cache_write"]))


def show(name, done, plain):
    comparison = done.comparison
    print(
        f"| {name} | {done.items:,} | {done.ledger['batches_created']} | ${done.usd:.2f} "
        f"| {done.usd / plain.usd:.1%} "
        f"| {comparison['verdict']}, {100 * comparison['difference']:+.1f} |",
        flush=True,
    )
    return done


def describe(plain):
    ledger, comparison = plain.ledger, plain.comparison
    read, written = (ledger[f"{side}_tokens"] / ledger["answered"] for side in ("input", "output"))
    print(
        f"{' against '.join(MODELS)} on {plain.items:,} items, {EXAMPLES}-shot, votes of {SAMPLES},"
        f" one seed. A call reads {read:,.0f} tokens and writes {written:,.0f}.\n"
        f"Dollars per million tokens: {PRICE}; {BATCH_SHARE:.0%} of that in a batch.\n"
        f"The second model gains {comparison['gained']} items and loses {comparison['lost']}.\n"
    )


def summarize(runs, plain):
    shares = [each.usd / plain.usd for each in runs]
    worst = mean(each.usd_if_no_hits for each in runs) / plain.usd
    right = sum(each.comparison["verdict"] == "better" for each in runs)
    print(
        f"\nWith all three, over {len(runs)} orders: a mean of {mean(shares):.1%} "
        f"(standard error {stdev(shares) / sqrt(len(runs)):.1%}; median {median(shares):.1%}; "
        f"from {min(shares):.1%} to {max(shares):.1%}). "
        f"{sum(share <= AIM for share in shares)} are within {AIM:.0%}, "
        f"and {right} have the right verdict.\n"
        f"If no call in a batch found the cache, the mean would be {worst:.1%}."
    )
    # Where a job stops does not depend on how many items follow, and a full run's cost does.
    if all(each.items < plain.items for each in runs):
        worth = mean(shares) * plain.items
        print(
            f"A verdict costs as much as {worth:.0f} items of a plain run. Scaled, and not run: "
            + ", ".join(f"{worth / size:.1%} of {size:,} items" for size in OTHER_SIZES)
            + f". The mean is within {AIM:.0%} from {ceil(worth / AIM):,} items."
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1319)
    parser.add_argument("--orders", type=int, default=9, help="for stop_early; at least 2")
    options = parser.parse_args()
    with running_provider("--padding", REASONING_TOKENS) as provider:
        describe(plain := run(provider, options.items, caching=False))
        print("| run | items | batches | billed | of the plain run | verdict, points |")
        print("|---|--:|--:|--:|--:|---|")
        show("plain", plain, plain)
        show("with caching", run(provider, options.items), plain)
        show("and `batch`", run(provider, options.items, batch=True), plain)
        runs = []
        for seed in range(options.orders):
            done = run(provider, options.items, seed, batch=True, stop_early=True)
            runs.append(show(f"and `stop_early`, seed {seed}", done, plain))
    summarize(runs, plain)


if __name__ == "__main__":
    main()
