"""Shared prefixes are read from the provider's cache, and nothing else is written to it."""

import asyncio
from contextlib import closing
from copy import deepcopy

import pytest

import runband
from runband.backends.cache_marks import FUNCTIONS, mark_anthropic, mark_openai
from runband.calls import Failure, Fault, Reply, Request, Sampling, Usage
from runband.embedded import Embedded
from runband.engine import prompt_cache
from runband.engine.prompt_cache import PromptCache, marks_for
from runband.engine.stop_signal import Stopped, StopSignal
from runband.engine.token_estimate import likely_input_tokens, most_input_tokens
from runband.items import Item, Problem
from tests.project import job_of, sums

LONG = "word " * 1600  # 2,000 tokens
PRICE = {"input": 1.0, "output": 0.0, "cached_input": 0.1, "cache_write": 1.25}
VOTE = {"vote": {"strategy": "self_consistency", "samples": 20}}
KINDS = pytest.mark.parametrize("kind", ["openai", "anthropic"])
MARK = {"cache_control": {"type": "ephemeral"}}


def long_sums(count):
    return [row | {"question": f"{n} {LONG}{row['question']}"} for n, row in enumerate(sums(count))]


def share_paid(lab, kind, job, *flags):
    """What the job's input cost, over its price with no cache; and the provider's ledger."""
    provider = lab("--prompt-cache", "--latency", 0.05, *flags, kind=kind, prices={"acc-70": PRICE})
    report, ledger = runband.run(job), provider.stats()
    cached, stored, read = (ledger[f"{n}_tokens"] for n in ("cached", "cache_write", "input"))
    billed = read - cached - stored + 0.1 * cached + 1.25 * stored
    assert report.job.status == "succeeded"
    assert report.total.spent_usd == pytest.approx(billed / 1e6)
    return billed / read, ledger


@KINDS
@pytest.mark.parametrize("cache", [False, True])
def test_a_vote_of_20_pays_at_most_a_quarter_for_its_input(lab, kind, cache):
    share, ledger = share_paid(lab, kind, job_of(long_sums(5), variants=VOTE, cache=cache))
    print(f"{kind}: {share:.1%}")
    assert ledger["answered"] == 100
    assert share <= 0.25


@KINDS
def test_a_long_system_is_paid_for_once(lab, kind):
    share, ledger = share_paid(lab, kind, job_of(sums(100), system=LONG))
    print(f"{kind}: {share:.1%}")
    assert share < 0.2
    assert ledger["cache_write_tokens"] == (2000 if kind == "anthropic" else 0)


def test_the_range_of_a_plan_allows_for_the_cache(project, lab):
    lab("--prompt-cache", "--latency", 0.05, prices={"acc-70": PRICE})
    job = job_of(sums(20), system=LONG)
    with closing(Embedded()) as embedded:
        planned = embedded.plan(job).cost_usd
        assert planned.low < embedded.run(job).total.cost_usd < planned.high


def test_a_prompt_that_is_used_once_is_not_written(lab):
    two_calls = {"cot": {"strategy": "cot", "two_stage": True}}
    assert share_paid(lab, "anthropic", job_of(long_sums(5), variants=two_calls))[0] == 1


def test_a_vote_ends_though_its_first_calls_fail_and_one_call_fits_at_a_time(project, lab):
    provider = lab("--prompt-cache", "--poison", r"^0 word", kind="anthropic", concurrency=1)
    job = job_of(long_sums(3), variants=VOTE, retries=0, max_tokens=50, budget={"tokens": 95_000})
    (variant,) = runband.run(job).variants
    assert (variant.outcomes.error, provider.stats()["answered"]) == (1, 40)


def request(*texts, model="m", marks=(), **sampling):
    roles = ["system", *["user", "assistant"] * len(texts)]
    messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]
    item = Item("0", Problem(""), None)
    return Request(model, messages, Sampling(**sampling), 0, item, cache_marks=marks)


async def entering(cache, count):
    """Starts equal calls, and gives the one that goes first and the tasks of the rest."""
    tasks = [asyncio.create_task(cache.enter(request(LONG, "q"))) for _ in range(count)]
    return await next_to_go(tasks)


async def next_to_go(tasks):
    (first,), rest = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    return first.result(), rest


def test_after_two_failed_first_calls_all_go_on():
    async def run():
        cache, failure = PromptCache(), Failure(Fault.TRANSIENT, "down")
        first, rest = await entering(cache, 6)
        cache.record(first, failure)
        second, rest = await next_to_go(rest)
        cache.record(second, failure)
        assert len(await asyncio.gather(*rest)) == 4

    asyncio.run(asyncio.wait_for(run(), 30))


def test_the_rest_do_not_wait_for_the_end_of_a_long_reply(monkeypatch):
    monkeypatch.setattr(prompt_cache, "MAX_HEAD_START", 0.01)

    async def run():
        first, rest = await entering(PromptCache(), 3)
        first.sending()
        assert all(use.reads >= 2000 for use in await asyncio.gather(*rest))

    asyncio.run(asyncio.wait_for(run(), 30))


def test_a_waiting_call_is_stopped():
    async def run():
        cache, signal = PromptCache(), StopSignal()

        async def call():
            try:
                with signal:
                    return await cache.enter(request(LONG, "q"))
            except Stopped:
                return "stopped"

        _, rest = await next_to_go([asyncio.create_task(call()) for _ in range(3)])
        signal.set()
        assert await asyncio.gather(*rest) == ["stopped"] * 2

    asyncio.run(asyncio.wait_for(run(), 30))


def test_a_model_that_never_caches_is_no_longer_waited_for():
    async def run():
        cache, uncached = PromptCache(), Reply("", Usage(2000, 1))
        first, rest = await entering(cache, 1 + prompt_cache.MAX_MISSES)
        cache.record(first, uncached)
        for use in await asyncio.gather(*rest):
            assert cache.applies_to(request(LONG, "q"), len(LONG) // 4)
            cache.record(use, uncached)
        assert not cache.applies_to(request(LONG, "q"), len(LONG) // 4)

    asyncio.run(asyncio.wait_for(run(), 30))


def test_it_remembers_a_bounded_number_of_prefixes(monkeypatch):
    monkeypatch.setattr(prompt_cache, "MAX_PREFIXES", 10)

    async def marks_of_a_third_use(others):
        cache, asked = PromptCache(), request(LONG, "q")
        for each in [asked, asked, *(request(f"{n}{LONG}") for n in range(others)), asked]:
            (await cache.enter(each)).release()
        return asked.cache_marks

    assert asyncio.run(marks_of_a_third_use(2)) == (1,)
    assert asyncio.run(marks_of_a_third_use(10)) == ()


def test_a_batch_is_marked_where_its_calls_part_ways():
    vote = [request(LONG, "example", "chain", "q") for _ in range(4)]
    alone, short = request(LONG, "example", "chain", "other"), [request("s", "q") for _ in range(9)]
    offered = [request(f"{n}", functions=[{"name": "f", "description": LONG}]) for n in range(4)]
    marks_for([*vote, alone, *short, *offered])
    found = [each.cache_marks for each in (vote[0], alone, short[0], offered[0])]
    assert found == [(2, 3), (2,), (), (FUNCTIONS,)]


def test_there_are_at_most_four_marks():
    nested = [request(LONG, *"abcdefgh"[:n]) for n in range(9) for _ in range(4)]
    marks_for(nested)
    assert nested[-1].cache_marks == (0, 6, 7, 8)


def test_anthropics_marks_go_on_the_right_turn_and_leave_the_request_alone():
    asked = request("rules", "again", "yes", "again", "yes", "q", marks=(0, 4))
    before, body = deepcopy(asked), {"system": "rules", "messages": asked.messages[1:]}
    mark_anthropic(body, asked)
    assert body["system"] == [{"type": "text", "text": "rules", **MARK}]
    contents = [turn["content"] for turn in body["messages"]]
    assert contents == ["again", "yes", "again", [{"type": "text", "text": "yes", **MARK}], "q"]
    assert asked == before


def test_a_users_own_cache_settings_win():
    own = {"prompt_cache_key": "mine", "prompt_cache_options": {"mode": "implicit"}, **MARK}
    asked = request("rules", "q", model="gpt-6", marks=(1,), params=own)
    body = {"messages": asked.messages, **own}
    mark_anthropic(body, asked)
    mark_openai(body, asked, at_vendor=True)
    assert body == {"messages": asked.messages, **own}


@pytest.mark.parametrize(
    ("model", "at_vendor", "added"),
    [
        ("gpt-5.6", False, set()),
        ("gpt-5-mini", True, {"prompt_cache_key"}),
        ("gpt-35-turbo", True, {"prompt_cache_key"}),
        ("gpt-5.6", True, {"prompt_cache_key", "prompt_cache_options"}),
    ],
)
def test_openais_fields_go_only_where_they_are_known(model, at_vendor, added):
    asked = request("rules", "q", model=model, marks=(1,))
    body = {"messages": asked.messages}
    mark_openai(body, asked, at_vendor)
    assert body.keys() - {"messages"} == added
    assert ("prompt_cache_breakpoint" in str(body)) == ("prompt_cache_options" in added)


def test_marks_that_a_server_refuses_are_dropped():
    cache, asked = PromptCache(), request(LONG, "q", marks=(1,))
    assert not cache.refused(asked, Failure(Fault.TRANSIENT, "overloaded"))
    assert cache.refused(asked, Failure(Fault.PERMANENT, "cache_control: Extra inputs"))
    assert not (asked.cache_marks or cache.applies_to(asked, len(LONG) // 4))


@pytest.mark.parametrize(
    ("turn", "sampling"),
    [
        ({}, {"functions": [{"name": "f", "description": LONG}]}),
        ({}, {"params": {"tools": [{"name": "f", "description": LONG}]}}),
        ({"tool_calls": [{"id": "1", "name": "f", "arguments": LONG}]}, {}),
        ({"native": {"api": "anthropic", "content": [{"thinking": LONG}]}}, {}),
    ],
)
def test_estimates_count_functions_and_tool_turns(turn, sampling):
    asked = request("", "q", "", **sampling)
    asked.messages[-1] |= turn
    assert 2000 < likely_input_tokens(asked.messages, asked.sampling) < 2100
    assert most_input_tokens(asked) > len(LONG)
