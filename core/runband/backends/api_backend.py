"""What the `openai` and `anthropic` backends share: sending a call, and learning from refusals."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from runband.backends.address import Address
from runband.backends.endpoint import Endpoint, ProviderFailure, ReplyReader
from runband.backends.faults import ProviderError
from runband.backends.kinds import ApiConfig
from runband.backends.tool_turns import offers_functions, with_own_names
from runband.backends.wire import Json
from runband.backends.workarounds import (
    NO_WORKAROUNDS,
    UNKNOWN_FIELD,
    Workaround,
    Workarounds,
    as_sent,
    kind_of,
)
from runband.calls import Failure, Fault, Reply, Request
from runband.text import digest

MAX_UNSTREAMED_TOKENS = 4096
_NO_FUNCTIONS = re.compile(r"not support (tool|function)|support tool use|tool-choice|--jinja")
_EFFORT_FIELDS = ("thinking", "reasoning", "effort")
_NO_LOGPROBS = (
    "The server ignored 'logprobs', so votes cannot be weighted. Use another, or remove 'weight'."
)


class Prepared(NamedTuple):
    """A call that someone else sends, as a line of a batch."""

    route: str
    body: Json
    read: Callable[[int, Any], Reply]
    """From a response's status and document, the reply of a live call. Raises `Failure`."""


class Outgoing(NamedTuple):
    route: str
    url: str
    body: Json
    read: ReplyReader
    assemble: Callable[[list[Any]], Json] | None
    """For a streamed call."""


class ApiBackend(ABC):
    def __init__(self, address: Address, config: ApiConfig, endpoint: Endpoint) -> None:
        self.address, self.endpoint, self._stream = address, endpoint, config.stream
        self._learnt: dict[tuple[Any, ...], Workarounds] = {}
        self._resent: dict[bytes, Workarounds] = {}

    @abstractmethod
    def _outgoing(self, request: Request, workarounds: Workarounds, stream: bool) -> Outgoing:
        """What to send, and how to read what comes back."""

    @abstractmethod
    def _remedies(self, request: Request, error: ProviderError) -> list[Workaround]:
        """The workarounds that might avoid an error, the likeliest first."""

    @abstractmethod
    def _settings(self, body: Json) -> set[str]:
        """The fields for which the job is to blame if an error names one."""

    def body(self, request: Request) -> Json:
        return self.prepare(request).body

    def prepare(self, request: Request) -> Prepared:
        workarounds = self._learnt.get(kind_of(request), NO_WORKAROUNDS)
        call = self._outgoing(as_sent(request, workarounds), workarounds, stream=False)

        def read(status: int, document: Any) -> Reply:
            settings, reader = self._blamed(request, call.body), self._reader_of(call, document)
            try:
                reply = self.endpoint.interpret(status, document, reader, settings)
            except ProviderFailure as failure:
                raise _explained(failure, request) from None
            return self._finish(reply, request, call.body, reader)

        return Prepared(call.route, call.body, read)

    def adapt(self, request: Request, failure: Failure) -> bool:
        """Learn from the refusal of a prepared call, and say whether to send it again.

        Many lines of a batch meet one refusal, so each request may try each workaround once.
        """
        if not isinstance(failure, ProviderFailure):
            return False
        kind = kind_of(request)
        key = digest([request.model, request.seed, request.messages, list(request.sampling)])
        tried = self._resent.get(key, NO_WORKAROUNDS)
        if not (remedy := self._next_remedy(request, failure.provider_error, tried)):
            return False
        error = failure.provider_error
        if remedy == "no_seed" and not (error.param or UNKNOWN_FIELD.search(error.words)):
            return False  # it may only quote a prompt, and no reply will show whether this helped
        self._resent[key] = tried | {remedy}
        self._learnt[kind] = self._learnt.get(kind, NO_WORKAROUNDS) | {remedy}
        return True

    async def complete(self, request: Request) -> Reply:
        known = self._learnt.get(kind_of(request)) if self._learnt else None
        workarounds = known or NO_WORKAROUNDS
        while True:
            stream = self._stream
            if stream is None:
                long = request.sampling.max_tokens > MAX_UNSTREAMED_TOKENS
                stream = long and "no_stream" not in workarounds
            call = self._outgoing(as_sent(request, workarounds), workarounds, stream)
            settings = self._blamed(request, call.body)
            try:
                reply = await self._endpoint_for(workarounds).call(
                    call.body, call.read, settings, url=call.url, assemble=call.assemble
                )
                break
            except ProviderFailure as failure:
                # Such a refusal costs nothing, so asking again is part of the same attempt.
                remedy = self._next_remedy(request, failure.provider_error, workarounds, stream)
                if not remedy:
                    raise _explained(failure, request) from None
                workarounds |= {remedy}
        if workarounds and workarounds is not known:  # only a reply shows that the change helped
            self._learnt[kind_of(request)] = workarounds
        return self._finish(reply, request, call.body, call.read)

    async def close(self) -> None:
        await self.endpoint.close()

    def _endpoint_for(self, workarounds: Workarounds) -> Endpoint:
        return self.endpoint

    def _reader_of(self, call: Outgoing, document: Any) -> ReplyReader:
        """The reader of a batch's line, which another process may have sent."""
        return call.read

    def _blamed(self, request: Request, body: Json) -> Collection[str]:
        settings = self._settings(body)
        if request.sampling.functions:  # which may be one item's own
            settings.discard("tools")
        return settings

    def _next_remedy(
        self, request: Request, error: ProviderError, tried: Workarounds, streamed: bool = False
    ) -> Workaround | None:
        remedies = self._remedies(request, error)
        if request.default_temperature and error.rejects("temperature"):
            remedies.append("no_default_temperature")
        if streamed and error.rejects("stream_options"):
            # Without that field a stream may lack its usage, so it is better not to stream.
            remedies.append("no_stream_options" if self._stream else "no_stream")
        if (
            streamed
            and not self._stream
            and (error.rejects("stream") or error.rejects("streaming"))
        ):
            remedies.append("no_stream")
        return next((remedy for remedy in remedies if remedy not in tried), None)

    def _finish(self, reply: Reply, request: Request, body: Json, read: ReplyReader) -> Reply:
        reply.seed_ignored = reply.seed_ignored or "seed" not in body
        reply.temperature_ignored = request.default_temperature and "temperature" not in body
        if reply.tool_calls:
            reply.tool_calls = with_own_names(list(reply.tool_calls), request)
        elif reply.native and not offers_functions(request.sampling):
            reply.native = None  # the vendors need reasoning back only around calls
        if not request.logprobs:
            reply.tokens = None
        elif reply.text and not (reply.tokens or reply.refused):
            raise Failure(Fault.FATAL, _NO_LOGPROBS, usage=reply.usage, maybe_billed=True)
        return reply


def _explained(failure: ProviderFailure, request: Request) -> Failure:
    """Relate an error to the job's settings, where the API has other names for them."""
    error, sampling = failure.provider_error, request.sampling
    if sampling.functions and error.status != 429 and _NO_FUNCTIONS.search(error.words):
        failure.fault = Fault.FATAL
        failure.message += " Use a model and a server that take functions."
    elif sampling.reasoning_effort and (sent := list(filter(error.rejects, _EFFORT_FIELDS))):
        failure.message += f" The job's reasoning_effort is what sets {sent[0]}."
    return failure
