"""Replies equal the library's own, on the best device that there is."""

import pytest
import torch

from runband.backends.hf import cpu
from tests.hf.harness import PREFIX, Harness, Reference, request
from tests.hf.tiny import PAGED, PLAIN

# With the template's 22 tokens, these lie on each side of a page's end.
PROMPTS = ["Hi", "x" * 41, "x" * 42, "x" * 43, PREFIX + "Four?", PREFIX + "Five?", PREFIX + "Five?"]
CAPS = [70, 3, 9, 1, 20, 5, 12]


@pytest.mark.parametrize("kind", PAGED | PLAIN)
def test_greedy_replies_match_generate(models, kind):
    harness, reference = Harness(models(kind), batch=4, graphs=True), Reference(models(kind))
    assert harness.runner.optimizations.paged == (kind in PAGED)
    requests = [request(text, max_tokens=cap) for text, cap in zip(PROMPTS, CAPS, strict=True)]
    for asked, reply in zip(requests, harness.run(*requests), strict=True):
        reference.agree(asked, reply)


@pytest.mark.parametrize("rows", [(2, 3), (1,), (), (0,)])
@pytest.mark.parametrize(("spare", "bias"), [(0, False), (0, True), (5, True)])
def test_outputs_in_chunks_are_those_of_the_whole_layer(rows, spare, bias):
    torch.manual_seed(0)
    layer, states = cpu.ChunkedLinear(8, 2 * cpu.CHUNK + spare, bias), torch.randn(*rows, 8)
    whole = torch.nn.functional.linear(states, layer.weight, layer.bias)
    torch.testing.assert_close(layer(states), whole)


def test_the_models_own_repetition_penalty_applies_unless_the_job_gives_one(models):
    folder = models("penalised", "llama", repetition_penalty=1.8)
    harness, reference = Harness(folder), Reference(folder)
    own = request(PREFIX, max_tokens=30)
    none = request("Hi", max_tokens=30, params={"repetition_penalty": 1})
    shorter = request("Hi", max_tokens=30)
    replies = harness.run(own, none, shorter)
    reference.agree(own, replies[0])
    reference.agree(none, replies[1], repetition_penalty=1.0)
    reference.agree(shorter, replies[2])
    assert replies[1].text != replies[2].text


@pytest.mark.parametrize("kind", ["llama", "mistral", "gemma2"])
def test_in_bfloat16_it_is_as_near_the_truth_as_generate(models, kind):
    """Measured on each reply's first token, since after a near tie the texts part ways."""
    harness = Harness(models(kind), dtype="bfloat16", graphs=True)
    exact, reference = Reference(models(kind)), Reference(models(kind), "bfloat16")
    assert harness.runner.optimizations.paged
    requests = [request(f"{PREFIX}{n}?" * (1 + n % 2), max_tokens=1) for n in range(24)]
    ours = torch.tensor([reply.tokens[0].logprob for reply in harness.run(*requests)])
    truth, theirs = (
        torch.stack([side.generate(asked)[1].max() for asked in requests])
        for side in (exact, reference)
    )
    assert (ours - truth).norm() < 1.5 * (theirs - truth).norm()
