"""`examples.embedding` and `examples.per`."""

import re
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import runband
from runband.embedded import Embedded
from runband.items import Problem
from runband.models.optimize import OptimizeOptions
from runband.spec.budget import Budget
from runband.spec.load import load_job
from runband.store import shards
from runband.strategies.pool import Example
from runband.workflows.optimize.search import Optimizer
from runband.workflows.series import Series
from tests.fleet.stack import running_fleet
from tests.project import job_of, resume, sums, trials_of
from tests.strategies.jobs import plan
from tests.strategies.scripted import solve
from tests.strategies.text_server import text_server

RECIPES = Path(__file__).parents[2] / "examples/recipes"
# No two questions on a topic share a word, and each item shares one with another topic's rows.
TOPICS = [("cardiac", "infarct"), ("greeting", "valentine"), ("mortgage", "loan")]
POOL = [
    {"question": f"{TOPICS[n % 3][0]} {['card', 'bank', 'heart'][n % 3]} row{n}", "answer": 1}
    for n in range(40)
]
ITEMS = [
    {"question": f"{TOPICS[n % 3][1]} {['heart', 'card', 'bank'][n % 3]} item{n}", "answer": 1}
    for n in range(6)
]
NEAREST = {"dataset": {"items": POOL}, "count": 2, "select": "nearest", "embedding": "lab/embed"}
QUESTIONS = Counter(row["question"] for row in [*POOL, *ITEMS])


def topic_of(text):
    return next(n for n, words in enumerate(TOPICS) if text.startswith(words))


def by_topic(text):
    return [float(n == topic_of(text)) for n in range(3)] + [len(text) / 100]


def topics_in(prompt):
    return [topic_of(question) for question in re.findall("Q: (.*)", prompt)]


@pytest.fixture
def server(project):
    with text_server(project) as running:
        running.embed = by_topic
        yield running


def job(examples=NEAREST, rows=ITEMS, **changes):
    variants = {"near": {"strategy": "direct", "examples": examples}}
    return job_of(rows, **{"model": "lab/base", "layout": "qa", "variants": variants, **changes})


def test_nearest_goes_by_meaning_and_by_words_without_a_model(server):
    runband.run(job())
    assert [len(set(topics_in(prompt))) for prompt in server.prompts] == [1] * 6
    runband.run(job({**NEAREST, "embedding": None}))
    assert [len(set(topics_in(prompt))) for prompt in server.prompts[6:]] == [2] * 6


@pytest.mark.slow
def test_each_text_is_embedded_once_and_on_a_bill_of_its_own(server, monkeypatch):
    monkeypatch.setattr(shards, "TRIALS_PER_SHARD", 16)
    written = {"strategy": "raw", "examples": {**NEAREST, "generate": True}}
    variants = {
        "none": {"strategy": "direct"},
        "near": {"strategy": "direct", "examples": NEAREST},
        "spread": {"strategy": "direct", "examples": {**NEAREST, "select": "cluster", "count": 3}},
        "vote": {"strategy": "self_consistency", "samples": 2, "of": written},
    }
    whole = job(variants=variants, seeds=2)
    planned, report = plan(whole), runband.run(whole)
    assert Counter(server.embedded) == QUESTIONS
    assert sum(sorted(topics_in(prompt)[:-1]) == [0, 1, 2] for prompt in server.prompts) == 12

    bill, (none, near, *_) = report.embedding, report.variants
    assert (bill.calls, bill.input_tokens) == (3 + 6, 460)
    assert bill.cost_usd == bill.spent_usd == pytest.approx(460e-6)
    assert (near.calls, near.input_tokens, near.cost_usd) == (12, 240, none.cost_usd)
    assert report.total.spent_usd == pytest.approx(460e-6 + len(server.prompts) * 60e-6)
    assert any("Embedding" in warning for warning in report.warnings)
    assert planned.embedding.calls == bill.calls
    assert planned.total.calls == planned.calls + bill.calls == report.total.calls
    assert planned.total.cost_usd.high > planned.cost_usd.high


def test_an_item_that_is_a_row_needs_no_call_and_is_not_its_own_example(server):
    runband.run(job(rows=POOL[:3]))
    assert len(server.embedded) == len(POOL)
    assert [len(set(re.findall("Q: .*", prompt))) for prompt in server.prompts] == [3] * 3


@pytest.mark.slow
def test_a_resume_pays_nothing_twice_and_picks_the_same(server):
    runband.run(job(seeds=2))
    expected, server.embedded, server.completions = Counter(server.prompts), [], []
    assert runband.run(job(seeds=2, budget={"calls": 2})).job.status == "paused"
    assert len(server.embedded) < len(POOL)
    assert resume(budget={"calls": 3 + 6 + 5}).job.status == "paused"
    report = resume(budget={"calls": 3 + 6 + 12})
    assert report.job.status == "succeeded"
    assert (Counter(server.embedded), Counter(server.prompts)) == (QUESTIONS, expected)


def test_the_cache_and_a_rescore_embed_nothing_again(server):
    first, again = runband.run(job()), runband.run(job(cache=True, seeds=[7]))
    with closing(Embedded()) as embedded:
        rescored = embedded.wait(embedded.rescore(first.job.id, "text").id)
    assert Counter(server.embedded) == QUESTIONS
    for report in (again, rescored):
        assert report.variants[0].accuracy == 1
        assert report.embedding.cost_usd == first.embedding.cost_usd
        assert report.embedding.spent_usd == 0


def refusing(word):
    def embed(text):
        if text.endswith(word):
            raise ValueError("too long")
        return by_topic(text)

    return embed


def test_a_row_that_cannot_be_embedded_pauses_the_job_before_any_trial(server):
    server.embed = refusing("row20")
    stopped = runband.run(job()).job
    assert (stopped.status, server.prompts) == ("paused", [])
    assert re.search("lab/embed could not embed .* too long", stopped.reason)
    server.embed = by_topic
    assert resume().variants[0].outcomes.correct == 6
    assert Counter(server.embedded) == QUESTIONS


def test_an_item_that_cannot_be_embedded_is_an_error_until_it_can(server):
    server.embed = refusing("item4")
    outcomes = runband.run(job(seeds=2)).variants[0].outcomes
    assert (outcomes.correct, outcomes.error, len(server.prompts)) == (10, 2, 10)
    assert all("did not embed the item" in each.error for each in trials_of(outcome="error"))
    server.embed = by_topic
    assert resume().variants[0].outcomes.correct == 12
    assert Counter(server.embedded) == QUESTIONS


@pytest.mark.parametrize(("word", "status"), [("row", "paused"), ("item4", "succeeded")])
def test_vectors_of_another_length_are_not_kept(server, word, status):
    assert runband.run(job(budget={"calls": 2})).job.status == "paused"
    server.embed = lambda text: by_topic(text) + [1.0] * (word in text)
    report = resume(budget={"calls": 99})
    assert report.job.status == status
    said = report.job.reason or trials_of(outcome="error")[0].error
    assert "its vectors have 5 numbers, and its earlier ones had 4" in said
    server.embed = by_topic
    assert resume().variants[0].outcomes.correct == 6


def test_a_function_embeds(server):
    def embed(messages):
        return np.array([by_topic(turn["content"]) for turn in messages], np.float32)

    runband.run(job(NEAREST | {"embedding": embed}))
    assert [len(set(topics_in(prompt))) for prompt in server.prompts] == [1] * 6
    stopped = runband.run(job(NEAREST | {"embedding": lambda messages: [1.0, 2.0]})).job
    assert "one vector of numbers for each message" in stopped.reason


@pytest.mark.slow
def test_a_search_sets_embedding_aside_once_for_each_job(server):
    server.complete = lambda prompt: f"<instruction>Try {prompt[:10]}.</instruction>"
    # The baseline takes 9 calls, a round of four 22, and the final comparison at most 15.
    with closing(Embedded()) as embedded:
        series, (loaded, _) = Series(embedded, Budget(calls=46)), load_job(job())
        found = Optimizer(series, loaded, OptimizeOptions(rounds=1, candidates=4), print).run()
    assert len(found.search.history) == 1 + 4


def test_a_suite_adds_up_its_tasks_embedding(server):
    suite = job()
    suite["tasks"] = {name: {"dataset": suite["dataset"]} for name in ("one", "two")}
    del suite["dataset"]
    assert plan(suite).embedding.calls == runband.run(suite).embedding.calls == 2 * 9


@pytest.mark.slow
def test_a_served_job_picks_the_same_examples(server, project):
    with running_fleet(project, "", "") as fleet:
        fleet.serve()
        report = fleet.report(fleet.submit(job(seeds=2)))
    assert (report["embedding"]["calls"], Counter(server.embedded)) == (9, QUESTIONS)
    assert [len(set(topics_in(prompt))) for prompt in server.prompts] == [1] * 12


def test_embedding_is_live_in_a_job_that_batches(lab):
    provider = lab()
    examples = {**NEAREST, "dataset": {"items": sums(5, 50)}}
    report = runband.run(job(examples, sums(3), model="lab/acc-100", layout="chat", batch=True))
    assert (report.variants[0].accuracy, report.embedding.calls) == (1, 1 + 3)
    assert provider.stats()["answered"] == report.total.calls == 7


@pytest.mark.parametrize("name", ["auto-cot", "medprompt"])
def test_a_recipe_runs_on_an_embeddings_route(server, project, name):
    server.embed = lambda text: [1.0, len(text) / 50]
    server.complete = lambda _: "The answer is 48 (A)."
    text = (RECIPES / f"{name}.yaml").read_text().replace("data/", f"{RECIPES}/data/")
    report = runband.run(project.write("job.yaml", text.replace("openai/", "lab/") + "seeds: 1\n"))
    assert report.job.status == "succeeded"
    assert report.embedding.calls and not any(each.outcomes.error for each in report.variants)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"select": "first"}, "examples.embedding: this needs 'select: nearest'"),
        ({"per": "item"}, "examples.per: .* 'select: random'"),
        ({"embedding": "sim/water"}, "examples.embedding: "),
        ({"embedding": "nowhere/model"}, "examples.embedding: "),
    ],
)
def test_options_that_cannot_work_are_refused(server, changes, message):
    with pytest.raises(runband.InputError, match=message):
        plan(job(NEAREST | changes))


async def drawn(question, seed=1, count=3):
    pool = [Example(Problem(f"Row {n}?"), answer=str(n)) for n in range(10)]
    examples = {"dataset": "pool.jsonl", "count": count, "select": "random", "per": "item"}
    variant = {"strategy": "direct", "examples": examples}
    _, [call] = await solve(variant, ["1"], Problem(question), pool=pool, seed=seed)
    return [int(turn["content"]) for turn in call.messages if turn["role"] == "assistant"]


async def test_each_item_draws_its_own_examples_evenly():
    assert await drawn("Which?") == [3, 7, 2]  # a resumed job relies on this
    assert await drawn("Which?", seed=2) != await drawn("Which?")
    assert sorted(await drawn("Row 4?", count=10)) == [0, 1, 2, 3, 5, 6, 7, 8, 9]
    counts = Counter([row for n in range(200) for row in await drawn(f"Item {n}?")])
    assert len(counts) == 10 and 40 < min(counts.values()) <= max(counts.values()) < 80


@pytest.mark.parametrize(
    ("more", "is_drawn"),
    [({}, True), ({"per": "item"}, False), ({"per": "item", "generate": True}, True)],
)
def test_only_examples_that_a_whole_run_shares_count_as_one_draw(server, more, is_drawn):
    examples = {"dataset": {"items": POOL}, "count": 2, "select": "random", **more}
    report = runband.run(job(examples))
    shown = {prompt.rpartition("Q:")[0] for prompt in server.prompts if "item" in prompt}
    assert len(shown) == (6 if more else 1)
    assert any("draw" in warning for warning in report.warnings) == is_drawn
