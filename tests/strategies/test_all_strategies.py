"""What holds for all strategies."""

import re
from itertools import product
from math import log

import pytest

import runband
from runband.calls import CallFailed, Reply, Token
from runband.items import Problem
from runband.spec.budget import Budget
from runband.strategies.pool import Example
from runband.strategies.registry import STRATEGIES
from runband.tools.calculator import Calculator
from tests.project import figures, job_of, resume, trials_of
from tests.strategies import fake_backend
from tests.strategies.jobs import plan
from tests.strategies.scripted import run_scripted, solve
from tests.strategies.variants import PASSAGES, VARIANTS

POOL = [Example(Problem(passage)) for passage in PASSAGES]
MALFORMED = [
    Reply(""),
    Reply("I will not.", refused=True),
    Reply("Action: calculator[\n```python\nScore:\nStep 1:", cut_off=True),
    Reply("<think>never closed"),
    Reply("\x00{{ 7 * 7 }} {% x %} %s \\1 ((( ]]] Score: 999/0 \u202e```\nAction: \nStep 0: nan"),
    Reply("9" * 5000 + " = 1 / 0 = 5 *"),
]


def with_tokens(reply):
    reply = Reply(reply) if isinstance(reply, str) else reply
    reply.tokens = [Token(reply.text, log(0.5), None)]
    return reply


def valid_reply(call):
    return with_tokens(fake_backend.reply_to(call.messages, "42"))


def with_bad_replies(places, bad):
    return lambda call: with_tokens(bad) if call.place in places else valid_reply(call)


def test_none_is_left_out():
    writing = [name for name in STRATEGIES.built_in if name != "likelihood"]  # it reads no text
    assert list(VARIANTS) == writing


@pytest.mark.parametrize("name", VARIANTS)
async def test_a_malformed_reply_at_any_stage_or_at_all_of_them(name):
    solution, calls = await solve(VARIANTS[name], valid_reply, pool=POOL)
    assert solution.answer == "42"
    places = [call.place for call in calls]
    for place, bad in product(places, MALFORMED[:-1]):
        solution, _ = await solve(VARIANTS[name], with_bad_replies({place}, bad), pool=POOL)
        assert solution.answer in ("42", None) or "Score" in bad.text, (place, bad)
    for bad in MALFORMED:
        solution, context = await run_scripted(
            VARIANTS[name], lambda _, b=bad: with_tokens(b), pool=POOL
        )
        assert solution.answer is None or "9" in bad.text, bad
        assert all(turn["content"].strip() for call in context.calls for turn in call.messages)
        if bad.refused:
            assert solution.refused


@pytest.mark.parametrize("name", VARIANTS)
async def test_a_call_that_fails_for_good_is_never_taken_for_a_reply(name):
    _, calls = await solve(VARIANTS[name], valid_reply, pool=POOL)
    for lost in calls:

        def script(call, lost=lost):
            return CallFailed("lost") if call.place == lost.place else valid_reply(call)

        with pytest.raises(CallFailed):
            await solve(VARIANTS[name], script, pool=POOL)


@pytest.mark.parametrize(
    ("variant", "at_once"),
    [
        ({"strategy": "self_consistency", "samples": 4, "of": VARIANTS["debate"]}, 8),
        ({"strategy": "best_of", "samples": 4}, 4),
        ({"strategy": "refine", "drafts": 2, "samples": 4}, 4),
        ({"strategy": "tree", "width": 2, "proposals": 2, "depth": 2}, 4),
        ({"strategy": "cot_decoding", "branches": 4}, 4),
    ],
)
async def test_calls_that_do_not_depend_on_each_other_run_at_once(variant, at_once):
    _, context = await run_scripted(variant, valid_reply)
    assert context.most_in_flight == at_once


REMOTE = {name: variant for name, variant in VARIANTS.items() if name != "cot_decoding"}
ROWS = [{"question": f"What is {n} x 7?", "answer": 7 * n} for n in (1301, 1302)]


@pytest.mark.slow
def test_no_prompt_holds_the_target_and_the_plan_bounds_the_calls(model):
    model.answer = "1"
    job = job_of(ROWS, variants=REMOTE)
    planned, report = plan(job), runband.run(job)
    for estimate, actual in zip(planned.variants, report.variants, strict=True):
        assert (actual.outcomes.wrong, actual.calls <= estimate.calls) == (2, True), actual.name
    assert sum(variant.calls for variant in report.variants) == len(model.requests)
    assert not re.search("9107|9114", str([request.messages for request in model.requests]))


@pytest.mark.slow
def test_a_job_resumes_in_the_middle_of_any_strategy_and_repeats_nothing(model, monkeypatch):
    uses, run = [], Calculator.run
    monkeypatch.setattr(Calculator, "run", lambda *given: uses.append(given) or run(*given))
    examples = {"dataset": {"items": ROWS[::-1]}, "count": 1, "generate": True}
    steps = {"draft": {"strategy": "cot", "examples": examples}, "answer": VARIANTS["decompose"]}
    nested = {"strategy": "best_of", "samples": 2, "of": {"strategy": "pipeline", "steps": steps}}
    variants = {"nested": nested, **{n: REMOTE[n] for n in ("react", "ircot", "tree", "debate")}}

    def work():
        sent = sorted((request.seed, str(request.messages)) for request in model.requests)
        done = sent, len(uses), [(trial.outcome, len(trial.tools)) for trial in trials_of()]
        model.requests.clear()
        uses.clear()
        return done

    job = job_of(ROWS[:1], variants=variants)
    whole, unbroken = runband.run(job), work()
    report, allowed = runband.run({**job, "budget": {"calls": 1}}), 1
    while report.job.status == "paused":
        assert len(model.requests) == allowed
        allowed += 2
        report = resume(budget=Budget(calls=allowed))
    assert allowed > 20
    assert work() == unbroken
    assert unbroken[1] == 3
    assert figures(report)["variants"] == figures(whole)["variants"]
