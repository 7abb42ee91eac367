"""A real small model, from the hub or its cache."""

import pytest

from tests.fleet.stack import running_fleet
from tests.hf.harness import Harness, Reference, download, request
from tests.project import job_of

MODEL = "openai-community/gpt2"
FILES = ["config.json", "generation_config.json", "tokenizer*.json", "model.safetensors"]
EXAMPLES = "The capital of Spain is Madrid. The capital of Egypt is Cairo. "


@pytest.fixture(autouse=True, scope="module")
def downloaded():
    download(MODEL, FILES)


def test_its_greedy_replies_match_generate():
    harness, reference = Harness(MODEL, graphs=True), Reference(MODEL)
    reference.tokenizer.chat_template = "{{ messages[0].content }}"  # it has none of its own
    assert harness.runner.optimizations.paged
    story = "Ann has 3 hens. Each hen lays 2 eggs a day, and Ann sells each egg for $1. " * 3
    questions = ["What is the capital of France?", story + "How many hens?", story + "Who sells?"]
    requests = [request(question, max_tokens=16) for question in questions]
    for asked, reply in zip(requests, harness.run(*requests), strict=True):
        reference.agree(asked, reply)


def test_a_worker_on_the_gpu_queue_runs_it_at_a_price(project, postgres_url, redis_url):
    project.write("runband.yaml", {"backends": {"hf": {"models": [MODEL], "usd_per_hour": 2.5}}})
    capitals = {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo"}
    rows = [{"input": f"{EXAMPLES}The capital of {k} is", "target": v} for k, v in capitals.items()]
    raw = {"raw": {"strategy": "raw", "stop": ["."]}}
    job = job_of(rows, answer="label", model=f"hf/{MODEL}", max_tokens=24, variants=raw)
    with running_fleet(project, postgres_url, redis_url) as fleet:
        fleet.serve()
        job_id = fleet.submit(job)
        fleet.workers(1, "gpu", OMP_NUM_THREADS="1")
        [variant] = fleet.report(job_id)["variants"]
    assert variant["outcomes"]["correct"] >= 2
    assert variant["cost_usd"] > 0
