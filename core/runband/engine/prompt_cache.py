"""Finds the prefixes that calls share, so that a provider's prompt cache can serve them.

A write to the cache costs more than a plain read, and can be read only once its reply has begun.
So a prefix is marked only when it is being reused, and its first call starts before the rest.
"""

import asyncio
import time
from collections import Counter, OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf

from runband.backends.cache_marks import FUNCTIONS
from runband.backends.prices import Price
from runband.calls import Failure, Reply, Request
from runband.engine.token_estimate import characters, likely_input_tokens, tool_characters
from runband.text import to_json

MIN_TOKENS = 1024
"""Vendors cache no shorter prefix."""
MAX_MARKS = 4
MAX_PREFIXES, MAX_PREFIXES_OF_A_CALL = 8192, 32
LIFETIME = 270.0
"""Seconds after its last use that an entry is surely still there."""
GATHER_SECONDS = 0.002
"""How long a call waits to see whether others with its prefix were asked for with it."""
MAX_HEAD_START = 15.0
"""Seconds after which a reply has begun, though it may take minutes to end."""
MAX_FAILED_WRITES = 2
MAX_MISSES = 32
"""After this many calls in a row that should have read the cache and did not, it is not tried."""
MIN_USES_IN_A_ROW, MIN_USES_IN_A_BATCH = 3, 4
"""A second call often ends a prefix's use, and a batch's calls may run at once and all miss."""


@dataclass(slots=True, eq=False)
class _Prefix:
    used_at: float
    uses: int = 0
    waiting: int = 0
    marked: bool = False
    written: bool = False
    failed_writes: int = 0
    writing: asyncio.Event | None = None
    """Set once the call that is writing it no longer holds the others back."""

    @property
    def pays(self) -> bool:
        return self.marked or self.waiting > 1 or self.uses >= MIN_USES_IN_A_ROW


class CacheUse:
    """One call's part in the cache: the prefixes that it writes, and the tokens it should read."""

    def __init__(self, writes: list[_Prefix], reads: int) -> None:
        self.reads, self._writes, self._done = reads, writes, asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        for prefix in writes:
            prefix.writing = self._done

    def sending(self) -> None:
        if self._writes and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(MAX_HEAD_START, self.release, True)

    def release(self, written: bool = False, failed: bool = False) -> None:
        """Let the other calls go. If nothing was written, one of them goes first."""
        for prefix in self._writes:
            prefix.writing, prefix.written = None, written
            prefix.failed_writes += failed
        self._writes = []
        self._done.set()
        if self._timer:
            self._timer.cancel()


class PromptCache:
    """What one job's calls to one model have lately sent, in this process."""

    def __init__(self, price: Price | None = None) -> None:
        is_no_cheaper = (
            price and price.cached_input is not None and price.cached_input >= price.input
        )
        self.min_tokens = inf if is_no_cheaper else MIN_TOKENS
        self._prefixes: OrderedDict[int, _Prefix] = OrderedDict()
        self._misses = 0

    def applies_to(self, request: Request, input_tokens: int) -> bool:
        return input_tokens >= self.min_tokens and request.purpose == "generation"

    async def enter(self, request: Request) -> CacheUse:
        """Set the request's marks, and wait for any call that is writing one of its prefixes.

        The caller must `release` the result. A call that writes waits for no other.
        """
        found = _prefixes(request, self.min_tokens)
        prefixes = [self._use(key) for _, key, _ in found]
        try:
            await asyncio.sleep(GATHER_SECONDS)
            chosen = _choose([each.uses if each.pays else 0 for each in prefixes])
            marked = [prefixes[n] for n in chosen]
            for prefix in marked:
                prefix.marked = True
            while writing := next((each.writing for each in marked if each.writing), None):
                await writing.wait()
        finally:
            for prefix in prefixes:
                prefix.waiting -= 1
        request.cache_marks = tuple(found[n][0] for n in chosen)
        reads = max((found[n][2] for n in chosen if prefixes[n].written), default=0)
        writes = [p for p in marked if not p.written and p.failed_writes < MAX_FAILED_WRITES]
        return CacheUse(writes, reads)

    def record(self, use: CacheUse, result: Reply | Failure) -> None:
        """End an attempt, and learn from it whether the model caches a prefix of this length."""
        use.release(written=isinstance(result, Reply), failed=isinstance(result, Failure))
        if not (use.reads and result.usage):
            return
        is_cached = result.usage.cached_tokens or result.usage.cache_write_tokens
        self._misses = 0 if is_cached else self._misses + 1
        if self._misses >= MAX_MISSES:
            self.min_tokens, self._misses = max(self.min_tokens, 1.5 * use.reads), 0

    def refused(self, request: Request, failure: Failure) -> bool:
        """Whether the server refused the marks. If so, no call has any from now on."""
        named = "cache_control" in failure.message or "prompt_cache" in failure.message
        if not (request.cache_marks and named):
            return False
        self.min_tokens, request.cache_marks = inf, ()
        return True

    def _use(self, key: int) -> _Prefix:
        now, prefix = time.monotonic(), self._prefixes.pop(key, None)
        if prefix is None or not (now - prefix.used_at < LIFETIME or prefix.writing):
            prefix = _Prefix(now)
        prefix.used_at = now
        prefix.uses += 1
        prefix.waiting += 1
        self._prefixes[key] = prefix
        if len(self._prefixes) > MAX_PREFIXES:
            self._prefixes.popitem(last=False)
        return prefix


def marks_for(requests: Iterable[Request]) -> None:
    """Set `cache_marks` on requests that go into one batch."""
    found = [(request, _prefixes(request, MIN_TOKENS)) for request in requests]
    uses = Counter(key for _, prefixes in found for _, key, _ in prefixes)
    for request, prefixes in found:
        counts = [uses[key] if uses[key] >= MIN_USES_IN_A_BATCH else 0 for _, key, _ in prefixes]
        request.cache_marks = tuple(prefixes[n][0] for n in _choose(counts))


def _prefixes(request: Request, min_tokens: float) -> list[tuple[int, int, int]]:
    """Each prefix that could be marked: its last message's index, its hash and its tokens."""
    sampling = request.sampling
    if likely_input_tokens(request.messages, sampling) < min_tokens:
        return []
    # A change in any of these empties the vendors' caches.
    settings = sampling.functions, sampling.output_schema, sampling.params
    key = hash((request.model, sampling.reasoning_effort, any(settings) and to_json(settings)))
    size = tool_characters(sampling)
    found = [(FUNCTIONS, key, size // 4)] if size // 4 >= min_tokens else []
    for index, turn in enumerate(request.messages):
        key = hash((key, turn["role"], turn["content"] if len(turn) == 2 else to_json(turn)))
        size += characters(turn)
        as_written = "native" in turn or "tool_calls" in turn  # it must go back unchanged
        if size // 4 >= min_tokens and turn["content"].strip() and not as_written:
            found.append((index, key, size // 4))
    del found[2 : 2 - MAX_PREFIXES_OF_A_CALL]
    return found


def _choose(uses: Sequence[int]) -> list[int]:
    """Which prefixes to mark, given each one's uses, or 0 where a mark would not pay.

    They are those after which the calls part ways: the shortest, and the longest few.
    """
    ends = [n for n, count in enumerate(uses) if count > max(uses[n + 1 :], default=0)]
    del ends[1 : 1 - MAX_MARKS]
    return ends
