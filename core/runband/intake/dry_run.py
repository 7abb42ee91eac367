"""Runs a strategy against no model and no tool, to see what it would ask."""

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

from runband.answers import AnswerType, Reading
from runband.answers.base import NO_ANSWER
from runband.backends.prices import asked_for
from runband.calls import CallFailed, Reply, Token
from runband.engine.token_estimate import likely_input_tokens
from runband.environments.episode import EnvironmentReset
from runband.items import Message, Problem, ToolCall
from runband.strategies.ask import Ask, Call
from runband.strategies.base import Strategy
from runband.strategies.generation import example_generators
from runband.strategies.pool import Pool
from runband.strategies.prompted import Prompted
from runband.strategies.react import React
from runband.strategies.settings import Settings
from runband.strategies.similarity import Similarity, SimilarityOf, largest_first, smallest_first
from runband.strategies.toolbox import MAX_CALLS_PER_STEP
from runband.tools import MAX_OBSERVATION_LENGTH, Result, Tool
from runband.tools.search import Search

MAX_CALLS = 2000
MAX_TOKENS = 2_000_000
MAX_REPLY_LENGTH = 100_000

_LETTERS = str.maketrans("0123456789.", "bcdfghjklmz")


class CallShape(NamedTuple):
    """What decides a call's price."""

    model: str
    read: int
    max_tokens: int
    billed_as: tuple[str | None, str | None] = (None, None)
    """The service tier and the region that it asks for."""


def shape_of(settings: Settings, read: int) -> CallShape:
    return CallShape(
        settings.model or "", read, settings.sampling.max_tokens, asked_for(settings.params)
    )


class DryRun(NamedTuple):
    """Calls, and how often each is made in an average trial."""

    least: dict[CallShape, float]
    most: dict[CallShape, float]
    unseen: float
    """The calls that it could make on other replies, beyond `most`."""
    worst: list[CallShape]
    """What any of those could be."""
    first_prompt: list[Message]
    """Empty if it makes no call."""


@dataclass(eq=False)
class DryRunContext:
    """A fake context for cost estimates.

    It returns the longest allowed replies with no answer, so loops run to their limit.
    """

    seed: int
    answers: AnswerType
    pools: Mapping[str, Pool]
    problem: Problem
    tokens_left: int
    """Once it has written this many, every call fails."""
    order: SimilarityOf = largest_first
    shapes: list[CallShape] = field(default_factory=list)
    first_prompt: list[Message] = field(default_factory=list)
    callers: set[int] = field(default_factory=set)

    async def send(self, call: Call) -> Reply:
        settings, length = call.settings, min(call.settings.sampling.max_tokens, MAX_REPLY_LENGTH)
        read = likely_input_tokens(call.messages, settings.sampling_for(self.problem))
        self.shapes.append(shape_of(settings, read))
        self.first_prompt = self.first_prompt or call.messages
        self.callers.add(id(settings))
        if self.tokens_left <= 0 or len(self.shapes) > MAX_CALLS:
            raise CallFailed
        self.tokens_left -= length
        text = "and " * length + call.place.translate(_LETTERS)
        if isinstance(settings, React) and not settings.native:
            text += f"\nAction: {next(iter(settings.actions()), 'act')}[1]"
        return Reply(text, tokens=[Token(text, 0.0, None)], tool_calls=_most_tool_calls(settings))

    async def use(self, place: str, tool: Tool, text: str) -> Result:
        if isinstance(tool, EnvironmentReset) and self.tokens_left <= 0:
            return Result("(the environment's first observation)")
        observation = f"{place} ".ljust(MAX_OBSERVATION_LENGTH, "z")
        return Result(observation, failed=not isinstance(tool, Search))

    def pool(self, name: str) -> Pool:
        return self.pools[name]

    def similarity(self, pool: Pool, model: str) -> Similarity:
        return self.order(pool, model)

    def warn(self, mishap: str) -> None:
        pass


def _most_tool_calls(settings: Settings) -> list[ToolCall]:
    """As many calls as a native agent runs in one turn, since it reads each one's result."""
    if not (isinstance(settings, React) and settings.native):
        return []
    function, *_ = settings.fixed_functions() or []
    return [
        {"id": str(number), "name": function["name"], "arguments": '{"input": "1"}'}
        for number in range(MAX_CALLS_PER_STEP)
    ]


def dry_run(
    strategy: Strategy,
    problems: Sequence[Problem],
    seed: int,
    answers: AnswerType,
    pools: Mapping[str, Pool],
    checkpoint: Callable[[], None],
) -> DryRun:
    longest = max((part.max_tokens for part in strategy.parts()), default=1)
    affordable = min(MAX_CALLS, MAX_TOKENS // min(longest, MAX_REPLY_LENGTH))
    problems = problems[: max(1, affordable // max(1, strategy.most_calls))]
    answers = _reading_filler_once(answers)

    async def run_all(tokens: int) -> list[DryRunContext]:
        order = largest_first if tokens else smallest_first
        written = _placeholder_pools(strategy, pools, seed, order, long=bool(tokens))
        contexts = [
            DryRunContext(seed, answers, {**pools, **written}, each, tokens, order)
            for each in problems
        ]
        for context in contexts:
            checkpoint()
            with suppress(CallFailed):
                await strategy.solve(context.problem, Ask(context))
        return contexts

    with ThreadPoolExecutor(1) as thread:  # the caller's may have an event loop running
        # With no reply at all, it makes only the calls that no reply could have spared it.
        without_replies, with_long_replies = (
            thread.submit(asyncio.run, run_all(tokens)).result() for tokens in (0, MAX_TOKENS)
        )
    least = Counter(shape for context in without_replies for shape in context.shapes)
    most = Counter(shape for context in with_long_replies for shape in context.shapes)
    askers = [part for part in strategy.parts() if isinstance(part, Prompted)]
    read = max((shape.read for shape in most), default=0) + longest
    callers = {caller for context in with_long_replies for caller in context.callers}
    if not all(id(asker) in callers for asker in askers):
        most.clear()  # a branch that was not taken may be dearer than those that were
    return DryRun(
        {shape: count / len(problems) for shape, count in least.items()},
        {shape: count / len(problems) for shape, count in most.items()},
        max(0, strategy.most_calls - most.total() / len(problems)),
        [shape_of(asker, read) for asker in askers],
        without_replies[0].first_prompt,
    )


def _reading_filler_once(answers: AnswerType) -> AnswerType:
    """A copy that remembers the replies with no answer, since every problem gets the same ones."""
    unanswered: set[str] = set()

    def read_reply(reply: Reply, problem: Problem) -> Reading:
        if reply.text in unanswered:
            return NO_ANSWER
        if (reading := answers.read_reply(reply, problem)).answer is None:
            unanswered.add(reply.text)
        return reading

    remembering = copy(answers)
    vars(remembering)["read_reply"] = read_reply
    return remembering


def _placeholder_pools(
    strategy: Strategy, pools: Mapping[str, Pool], seed: int, order: SimilarityOf, *, long: bool
) -> dict[str, Pool]:
    """Pools in place of the examples that the model would write."""
    placeholders = {}
    for generator in example_generators(strategy, pools, seed, order):
        chain = "and " * min(generator.zero_shot.max_tokens, MAX_REPLY_LENGTH) if long else "..."
        rows = (generator.rows.examples[rows[0]] for rows in generator.candidates)
        placeholders[generator.name] = Pool(row._replace(chain=chain, answer="...") for row in rows)
    return placeholders
