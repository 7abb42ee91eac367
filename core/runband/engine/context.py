"""Routes one trial's model, tool and judge calls through the journal."""

import time
from collections.abc import Callable
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

from runband.answers import Match
from runband.calls import CallFailed, Reply, Request
from runband.engine.batching.pending import CHANGED_PROMPT, pending_call
from runband.engine.identity import request_digest
from runband.items import Item, Message
from runband.store.charges import account_of
from runband.store.journal import JUDGE, CallRecord, CallResult, RecordKind, ToolRecord, TrialKey
from runband.strategies.ask import Call
from runband.strategies.pool import Pool
from runband.strategies.settings import Settings
from runband.strategies.similarity import Similarity
from runband.text import digest, well_formed
from runband.tools import Result, Tool
from runband.trials import CHECK, place_order

if TYPE_CHECKING:
    from runband.engine.shard import ShardRun

T = TypeVar("T")
Reader = Callable[[Reply], object]


@lru_cache(maxsize=4096)
def seed_at(seed: int, place: str) -> int:
    """The seed of the call at a place: the run's for the first call, else one of its own."""
    return int.from_bytes(digest([seed, place], 4)) >> 1 if place.strip("0.") else seed


def generated_pool_name(name: str, variant: int, run: int) -> str:
    """Names the examples that were generated for one run."""
    return f"{name}/{variant}/{run}"


class LiveContext:
    """What `Ask` talks to in a real run. A probe has a context, and so a bill, of its own."""

    def __init__(
        self,
        shard: "ShardRun",
        key: TrialKey,
        item: Item,
        most_calls: int,
        probe: str | None = None,
    ) -> None:
        self.seed = shard.job.experiment.seeds[key[2]]
        self.answers = shard.job.answers
        self.problem = item.problem
        self.calls: dict[str, CallResult] = {}
        """The strategy's own, by place."""
        self.gradings: list[CallResult] = []
        self.check_calls: list[CallResult] = []
        self.mishaps: set[str] = set()
        self.exchanges: dict[str, tuple[Call, Reply]] | None = None
        """Each call and its reply by place, kept only for a trial that will be probed."""
        self.shard, self.key, self.item = shard, key, item
        self._job, self._journal, self._stop_signal = shard.job, shard.journal, shard.stop_signal
        self._probe = probe
        self._calls_left = most_calls

    async def send(self, call: Call) -> Reply:
        if not self._calls_left:  # a plug-in's mistake must not outrun the plan
            raise CallFailed("the strategy tried to make more calls than its most_calls")
        self._calls_left -= 1
        reply = await self._send(call, RecordKind.CALL)
        if self.exchanges is not None:
            self.exchanges[call.place] = call._replace(messages=list(call.messages)), reply
        return reply

    async def use(self, place: str, tool: Tool, text: str) -> Result:
        """Run a tool, or give its journalled result, so that a resumed trial's prompts match."""
        name, stored = type(tool).__name__, self._journal.find_tool(self.key, place)
        if stored and (stored.tool, stored.input) == (name, well_formed(text)):
            return stored.result
        started = time.monotonic()
        with self._stop_signal:
            result = await tool.run(text)
        seconds = time.monotonic() - started
        self._journal.add_tool(ToolRecord(self.key, place, name, text, result, seconds))
        return result

    def pool(self, name: str) -> Pool:
        pools = self._job.example_pools
        return pools.get(name) or pools[generated_pool_name(name, *self.key[1:])]

    def similarity(self, pool: Pool, model: str) -> Similarity:
        return self.shard.embeddings.similarity(pool, model)

    def warn(self, mishap: str) -> None:
        self.mishaps.add(mishap)

    def reply_with(self, text: str) -> Reply:
        """The last of the strategy's replies that holds the text, or else the very last."""
        places = sorted(self.calls, key=place_order, reverse=True)
        replies = [reply for place in places if (reply := self.calls[place].reply)]
        holding = [reply for reply in replies if text in reply.text]
        return (holding or replies or [Reply("")])[0]

    async def check(self, answer: str, target: Any, place: str = "") -> Match:
        answers = self.answers
        if answers.spec.rubric:
            answers = answers.given(self.reply_with(answer).output)
        return await answers.check(
            answer, target, self.problem, partial(self._judge, answer, place)
        )

    async def grade(
        self, place: str, messages: list[Message], settings: Settings, read: Callable[[Reply], T]
    ) -> T:
        """Make a check's call. A reply that `read` refuses is journalled as failed."""
        return read(await self._send(Call(place, 0, messages, settings), RecordKind.CHECK, read))

    async def _judge(self, answer: str, place: str, messages: list[Message]) -> Reply:
        settings = self._job.experiment.judges["answer"]
        call = Call(JUDGE + place + digest(answer, 8).hex(), 0, messages, settings)
        return await self._send(call, RecordKind.GRADING)

    async def _send(self, call: Call, kind: RecordKind, read: Reader | None = None) -> Reply:
        position, _, run = self.key
        settings, purpose = call.settings, call.purpose
        # Without the check's name, so that a renamed judge finds its replies in the cache.
        place = CHECK + call.place.rpartition(".")[2] if kind is RecordKind.CHECK else call.place
        request = Request(
            model="",
            messages=call.messages,
            sampling=settings.sampling_for(self.problem),
            seed=seed_at(self.seed, place) if purpose == "generation" else 0,
            item=self.item,
            position=position,
            recording=call.sample * len(self._job.experiment.seeds) + run,
            logprobs=call.logprobs,
            first_token=call.first_token,
            default_temperature=settings.has_default_temperature,
            purpose=purpose,
        )
        stored = self._journal.find_call(self.key, call.place)
        if self._job.definition.rescored_from and kind is RecordKind.CALL:
            # Another answer type words the prompt differently, so only the place can match.
            result = (
                stored.result if stored else CallResult(None, "No reply was stored.", None, 0.0)
            )
        else:
            result = await self._result(call, request, kind, stored, read)
        if kind is RecordKind.CALL:
            self.calls[call.place] = result
        else:
            (self.gradings if kind is RecordKind.GRADING else self.check_calls).append(result)
        if result.reply is None or result.error is not None:
            raise CallFailed(result.error)
        return result.reply

    async def _result(
        self,
        call: Call,
        request: Request,
        kind: RecordKind,
        stored: CallRecord | None,
        read: Reader | None,
    ) -> CallResult:
        """The call's result: from the journal, else from the cache, else from the model."""
        job = self._job
        caller = job.callers[call.settings.model or ""]
        model, result = caller.model, None
        request.model = model.model
        asked = request_digest(request, model.columns)
        if stored and stored.digest == asked:
            # A batch's replies reach the journal before any check has read them.
            if read and job.batched and stored.result.error is None:
                if (as_read := _as_read(stored.result, read)).error is not None:
                    self._journal.add_call(stored._replace(result=as_read))
                return as_read
            return stored.result
        may_batch = bool(job.batched) and request.purpose == "generation"
        if job.cache and not model.capabilities.recorded:  # that reply comes from the item
            is_batched = may_batch and job.batches_now(model.name)
            with self._stop_signal:
                result = await job.cache.find(asked, caller, self.key, is_batched)
        if result is None:
            if may_batch and self._is_batched(model.name, has_changed=stored is not None):
                place = self.key, call.place, asked
                about = kind, self._probe, model.name, caller.price
                raise self.shard.suspend(pending_call(job.row.key, place, *about, request))
            tally = job.charges.tally(account_of(*self.key[:2], kind, self._probe))
            result = await caller.call(request, self._stop_signal, tally)
        if read:
            result = _as_read(result, read)
        where = self.key, call.place, asked, model.identity
        self._journal.add_call(
            CallRecord(*where, model.name, request.messages, result, kind, self._probe)
        )
        return result

    def _is_batched(self, model: str, has_changed: bool) -> bool:
        if not self._job.batches_now(model):
            return False
        if has_changed:
            # It may change at every replay, and would then be paid for without end.
            self.shard.live_trials.add(self.key)
            self.warn(CHANGED_PROMPT)
        return self.key not in self.shard.live_trials


def _as_read(result: CallResult, read: Reader) -> CallResult:
    """The result, with an error if `read` refuses its reply."""
    try:
        if result.reply:
            read(result.reply)
    except CallFailed as failure:
        return result._replace(error=str(failure))
    return result
