import random
import time

import pytest
import torch

from runband.backends.hf import memory
from runband.backends.hf.pages import MIN_SHARED, PAGE_SIZE, PageAllocator
from runband.calls import Fault
from tests.hf.harness import PREFIX, Harness, request


def votes(items=3, samples=4, **settings):
    return [
        request(f"{PREFIX}Question {item}?", seed=seed, temperature=1.0, **settings)
        for item in range(items)
        for seed in range(samples)
    ]


def texts(replies):
    return [reply.text for reply in replies]


def test_a_prefix_and_a_votes_prompt_are_computed_once(harness):
    replies = harness.run(*votes(items=4))
    prompt, shared = replies[0].usage.input_tokens, len(f"<user>{PREFIX}Question ")
    decoded = sum(reply.usage.output_tokens - 1 for reply in replies)
    # Only the second prompt shows where the prefix ends, and it computes that last page again.
    again = shared % PAGE_SIZE
    assert again >= MIN_SHARED
    assert sum(harness.steps) == shared + again + 4 * (prompt - shared) + decoded


def test_pages_hold_exactly_their_prompt_and_are_all_freed():
    """Long runs of two tokens make prompts that end, and part from others, all over a page."""
    draw = random.Random(0).randint
    prompts = [sum(((run % 2,) * draw(1, 70) for run in range(draw(1, 5))), ()) for _ in range(300)]
    allocator = PageAllocator()
    held = [allocator.for_prompt(prompt) for prompt in prompts]
    for prompt, pages in zip(prompts, held, strict=True):
        assert sum((page.content.ids for page in pages), ()) == prompt
        for page in pages:
            assert prompt[page.start :][: len(page.content.ids)] == page.content.ids
            assert page.content.ends_prompt == (page is pages[-1])
    assert len({page.index for pages in held for page in pages}) == allocator.count
    count = allocator.count
    for pages in held:
        allocator.release(pages)
    assert [allocator.for_reply(0).index for _ in range(count)] == list(range(count))


def test_a_prefix_outlives_a_moment_with_no_calls(harness):
    harness.ask(PREFIX + "One?", max_tokens=1)
    harness.steps.clear()
    harness.ask(PREFIX + "Two?", max_tokens=1)
    assert 0 < sum(harness.steps) < PAGE_SIZE


def test_a_finished_row_is_replaced_while_the_longest_runs_on(models):
    harness = Harness(models("llama"), batch=2)
    long = harness.submit(request("Long", max_tokens=40))
    short = [harness.submit(request(f"Short {n}", max_tokens=3)) for n in range(8)]
    while not short[-1].done():
        harness.advance()
    assert not long.done()


@pytest.mark.parametrize("kind", ["llama", "lfm2"])
def test_a_reply_depends_on_its_seed_and_not_on_its_neighbours(models, kind):
    harness = Harness(models(kind), batch=5, graphs=True)
    requests = [*votes(top_p=0.9), request("Other", temperature=0.5), request("Greedy")]
    together = texts(harness.run(*requests))
    assert together == [harness.run(asked)[0].text for asked in requests]
    assert together == texts(harness.run(*requests[::-1]))[::-1]
    assert len(set(together)) == len(requests)


def test_a_cancelled_call_frees_its_row_and_its_pages(models):
    harness = Harness(models("llama"), batch=1)
    for n in range(12):
        running, waiting = (harness.submit(request(f"{n} {k}", max_tokens=200)) for k in "ab")
        harness.advance()
        harness.advance()
        assert running.cancel() and waiting.cancel()
        harness.advance()
        assert not harness.runner.busy
    assert len(harness.steps) == 24
    assert harness.runner._batch._pages.count <= 4


def run_out_at(harness, failing):
    def hook(*_):
        if failing():
            raise torch.OutOfMemoryError("CUDA out of memory.")

    harness.model.get_output_embeddings().register_forward_pre_hook(hook)


@pytest.mark.parametrize("kind", ["llama", "lfm2"])
def test_running_out_of_memory_loses_nothing(models, kind):
    harness = Harness(models(kind))
    expected = harness.run(*votes())
    harness.steps.clear()
    run_out_at(harness, lambda: len(harness.steps) in (6, 14))
    replies = harness.run(*votes())
    assert texts(replies) == texts(expected)
    assert [reply.usage[:2] for reply in replies] == [reply.usage[:2] for reply in expected]
    assert harness.runner._limit < 8


def test_a_full_cache_shrinks_the_batch_and_fails_only_what_cannot_fit_alone(models, monkeypatch):
    requests = [request(f"Question {n}?", max_tokens=20) for n in range(8)]
    expected = texts(Harness(models("llama")).run(*requests))
    page = 2 * 2 * 2 * 8 * PAGE_SIZE * 4  # layers, keys and values, heads, width, bytes
    monkeypatch.setattr(memory, "room_for_cache", lambda *_: 6 * page)
    harness = Harness(models("llama"))
    huge = harness.submit(request(PREFIX * 3))
    assert texts(harness.run(*requests)) == expected
    assert huge.exception(0).fault is Fault.PERMANENT
    assert "too little memory" in str(huge.exception())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_it_survives_a_real_shortage_on_cuda(models):
    harness = Harness(models("llama"), batch=512, graphs=True)
    requests = [request(f"{n} {PREFIX}", max_tokens=4) for n in range(512)]
    expected = texts(Harness(models("llama"), batch=512).run(*requests))
    memory.reclaim()
    allowed = torch.cuda.memory_reserved() + 24 * 2**20
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        assert texts(harness.run(*requests)) == expected
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert harness.runner._limit < 512


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("kind", ["llama", "mistral", "gpt_neox"])
def test_replayed_steps_of_every_size_give_the_same_replies(models, kind):
    requests = [request(f"{n}?", max_tokens=1 + n % 50, temperature=0) for n in range(700)]
    plain, harness = (Harness(models(kind), batch=600, graphs=graphs) for graphs in (False, True))
    assert harness.runner.optimizations.cuda_graphs
    assert texts(harness.run(*requests)) == texts(plain.run(*requests))
    harness.steps.clear()
    harness.ask("Again")
    assert not harness.steps


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_a_model_that_reads_values_back_is_not_recorded(models):
    # This model looks for its furthest position.
    optimizations = Harness(models("phi3")).runner.optimizations
    assert optimizations.paged and not optimizations.cuda_graphs


def test_the_cpus_own_refusal_counts_as_running_out():
    with pytest.raises(RuntimeError) as caught:
        torch.empty(2**60, dtype=torch.uint8)
    assert memory.exhausted(caught.value)
    assert not memory.exhausted(RuntimeError("shapes do not match"))


def test_device_time_is_shared_by_the_tokens_computed_for_each(harness, monkeypatch):
    """On this clock, each token takes a second."""
    monkeypatch.setattr(time, "perf_counter", lambda: float(sum(harness.steps)))
    *samples, other = replies = harness.run(*votes(items=1), request("Hi"))
    for reply in samples:
        read, written = reply.usage[:2]
        assert reply.usage.device_seconds == pytest.approx(read / 4 + written - 1)
    assert other.usage.device_seconds == pytest.approx(sum(other.usage[:2]) - 1)
    assert sum(r.usage.device_seconds for r in replies) == pytest.approx(sum(harness.steps))
