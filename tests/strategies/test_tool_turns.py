"""Conversations with tool turns, `react` with `native`, and `dialogue`."""

import gzip
import json

import pytest

import runband
from runband.calls import Reply
from runband.datasets import Dataset, DatasetSpec
from runband.errors import InputError
from runband.spec.budget import Budget
from tests.project import job_of, resume, trials_of
from tests.strategies.jobs import plan
from tests.strategies.tool_model import WEATHER, call, openai_turn, script

ASKED = {"role": "user", "content": "Weather in Oslo?"}
CALL = call("weather", '{"city":"Oslo"}')
RESULT = {"role": "tool", "content": "4", "tool_call_id": "c1"}
OURS = [ASKED, {"role": "assistant", "content": "", "tool_calls": [CALL]}, RESULT]
OPENAI = [ASKED, openai_turn(CALL), RESULT]
USE = {"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "Oslo"}}
BLOCK = {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "4"}]}
ANTHROPIC = [
    ASKED,
    {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}, USE]},
    {"role": "user", "content": [BLOCK]},
]


def dataset_of(turns):
    return Dataset(DatasetSpec(items=[{"messages": turns, "target": 4}]))


@pytest.mark.parametrize("turns", [OPENAI, ANTHROPIC])
def test_a_history_may_end_on_a_result(model, monkeypatch, turns):
    script(monkeypatch, lambda _: "4")
    job = job_of([{"messages": turns, "target": 4}], functions=[WEATHER], prompt="Q: {{ input }}")
    assert runband.run(job).variants[0].outcomes.correct == 1
    assert model.requests[0].messages == [{**ASKED, "content": "Q: Weather in Oslo?"}, *OURS[1:]]


@pytest.mark.parametrize("turns", [OPENAI, ANTHROPIC])
def test_the_closing_turn_may_be_the_target(model, monkeypatch, turns):
    script(monkeypatch, lambda _: [CALL])
    dataset = {"items": [{"messages": [*turns, turns[1]]}], "target": "messages.-1"}
    job = job_of([], dataset=dataset, answer="tool_calls", variants={"r": {"strategy": "raw"}})
    assert runband.run(job).variants[0].outcomes.correct == 1
    assert model.requests[0].messages == OURS


def test_rows_that_the_release_took_are_read_as_it_read_them():
    [item] = dataset = dataset_of(OPENAI)
    assert item.problem.messages == [ASKED]
    assert "dataset.last_turn: tool" in dataset.warnings[0]
    [item] = dataset_of([ASKED, openai_turn(CALL) | {"content": "Wait"}, ASKED])
    assert item.problem.messages == [ASKED, {"role": "assistant", "content": "Wait"}, ASKED]


def test_an_id_that_is_used_again_is_made_distinct():
    [item] = dataset_of([*OPENAI, *OPENAI])
    _, first, _, _, second, result = item.problem.messages
    assert first["tool_calls"][0]["id"] != second["tool_calls"][0]["id"] == result["tool_call_id"]


@pytest.mark.parametrize(
    ("turns", "cause"),
    [
        ([*OPENAI[:2], ASKED], "no result follows"),
        ([ASKED, openai_turn(CALL, call("time", {}, "c2")), RESULT, ASKED], "calls 'time'"),
        ([*OPENAI, RESULT, ASKED], "answers no call"),
    ],
)
def test_calls_and_results_must_pair(turns, cause):
    with pytest.raises(InputError, match=cause):
        list(dataset_of(turns))


@pytest.mark.slow
def test_each_step_of_tau_airline_replays_as_its_own_target(shared, project):
    with gzip.open(shared / "tau-airline/trials.jsonl.gz") as file:
        conversations = [json.loads(line)["messages"] for line in file]
    rows = [
        {"messages": turns[:at], "target": turn, "rec": turn}
        for turns in conversations
        for at, turn in enumerate(turns)
        if turn.get("tool_calls")
    ]
    project.write("steps.jsonl", rows)
    job = job_of([], dataset="steps.jsonl", answer="tool_calls", model="replay/rec")
    assert runband.run(job).variants[0].outcomes.correct == len(rows) == 1164
    sent = [len(trial.calls[0].messages) for trial in trials_of()]
    assert sent == [len(row["messages"]) for row in rows]


NATIVE = {"strategy": "react", "native": True, "max_steps": 2}
SUM = [{"question": "What is 6 x 7?", "answer": 42}]
SIGNED = {"api": "anthropic", "content": [{"type": "thinking", "signature": "s"}]}
MIXED = [
    call("calculator", {"input": "6 * 7"}, "a"),
    call("shell", {"input": "ls"}, "b"),
    call("calculator", '{"input": ', "c"),
    call("calculator", {"input": "1 +"}, "d"),
]


def agent(request):
    if len(request.messages) == 1:
        return Reply("The answer is 1.", tool_calls=MIXED, native=SIGNED)
    return f"The answer is {request.messages[2]['content']}."


def test_native_react_answers_every_call_and_sends_the_turn_back_whole(model, monkeypatch):
    script(monkeypatch, agent)
    job = job_of(SUM, variants={"r": NATIVE}, cache=True)
    assert plan(job).variants[0].calls == 3
    assert runband.run(job | {"budget": {"calls": 1}}).job.status == "paused"
    assert resume(budget=Budget(calls=9)).variants[0].outcomes.correct == 1
    assert runband.run(job).variants[0].outcomes.correct == 1
    first, second = model.requests
    assert [function["name"] for function in first.sampling.functions] == ["calculator"]
    _, turn, *results = second.messages
    assert (turn["tool_calls"], turn["native"]) == (MIXED, SIGNED)
    assert [result["tool_call_id"] for result in results] == list("abcd")
    assert [result.get("is_error") for result in results] == [None, True, True, True]


def test_the_plan_of_native_react_allows_for_the_longest_results(model, monkeypatch):
    job = job_of(SUM, variants={"r": NATIVE}, max_tokens=50)
    many = [call("calculator", {"input": "9 ** 999"}, str(number)) for number in range(16)]
    script(monkeypatch, lambda _: Reply("", tool_calls=many))
    runband.run(job)
    sent = sum(len(turn["content"]) for request in model.requests for turn in request.messages)
    assert sent > 40_000
    assert plan(job).variants[0].input_tokens.high >= sent / 4


@pytest.mark.parametrize(
    ("cut_off", "outcome", "calls", "uses"), [(True, "truncated", 1, 0), (False, "no_answer", 3, 2)]
)
def test_native_react_stops(model, monkeypatch, cut_off, outcome, calls, uses):
    script(monkeypatch, lambda _: Reply("42", cut_off=cut_off, tool_calls=MIXED[:1]))
    report = runband.run(job_of(SUM, variants={"r": NATIVE}))
    [trial] = trials_of()
    assert (trial.outcome, len(trial.calls), len(trial.tools)) == (outcome, calls, uses)
    assert not [warning for warning in report.warnings if "answer: tool_calls" in warning]


CHAT = [
    {"role": "system", "content": "Count."},
    *OPENAI,
    {"role": "assistant", "content": "recorded"},
    {"role": "user", "content": "And then?"},
    {"role": "user", "content": "And last?"},
]


def test_a_judge_sees_a_dialogue_as_it_was_played(model, monkeypatch):
    script(monkeypatch, lambda request: "pass" if request.model == "j" else "own reply")
    checks = {"j": {"type": "judge", "model": "lab/j", "rubric": "It is consistent."}}
    variants = {"d": {"strategy": "dialogue"}}
    runband.run(job_of([{"messages": CHAT}], answer=None, checks=checks, variants=variants))
    played = "system: Count.\nuser: Weather in Oslo?\nassistant: own reply\nuser: And then?"
    assert played in model.requests[-1].messages[-1]["content"]


@pytest.mark.slow
def test_a_dialogue_has_the_models_own_replies(model, monkeypatch):
    script(monkeypatch, lambda request: f"<think>Hm</think>{len(request.messages)}")
    variants = {"d": {"strategy": "dialogue", "max_turns": 3}}
    job = job_of([{"messages": CHAT, "target": 6}], variants=variants, cache=True)
    assert plan(job).variants[0].calls == 3
    assert runband.run(job | {"budget": {"calls": 2}}).job.status == "paused"
    assert resume(budget=Budget(calls=9)).variants[0].outcomes.correct == 1
    assert runband.run(job).variants[0].outcomes.correct == 1
    *_, last = model.requests
    said = ["Count.", "Weather in Oslo?", "2", "And then?", "4", "And last?"]
    assert ([turn["content"] for turn in last.messages], len(model.requests)) == (said, 3)
    variants["d"]["max_turns"] = 2
    with pytest.raises(InputError, match=r"row 1: variants.d: .* 3 user turns"):
        runband.run(job)
