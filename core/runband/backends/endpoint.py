"""Posts JSON to a backend's URL, and turns all that goes wrong into a typed `Failure`."""

from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, Self

import aiohttp

from runband import limits
from runband.backends.address import Address
from runband.backends.connection import Connection, Login, Response
from runband.backends.credentials import Redactor
from runband.backends.event_stream import read_events
from runband.backends.faults import ProviderError, classify, read_provider_error
from runband.backends.headers import Headers, read_limits, read_retry_after, read_token_charge
from runband.backends.kinds import ApiConfig, OpenAIConfig
from runband.backends.reply_cleaning import clean_reply
from runband.backends.wire import (
    ErrorInBody,
    Json,
    UnreadableReply,
    mapping,
    parse,
    read_usage,
    too_long_failure,
)
from runband.calls import Failure, Fault, Reply, TokenCharge, Usage
from runband.text import to_json, well_formed

ReplyReader = Callable[[Any, bytes], Reply]
"""Reads a 200, given as JSON (or None) and as bytes. Raises `UnreadableReply` or `ErrorInBody`."""
Assembler = Callable[[list[Any]], Any]
"""Makes of a stream's events the document of an unstreamed call. Raises as a reader does."""

_MAX_BYTES_PER_TOKEN = 8
_CAP_NAMES = ("max_tokens", "max_completion_tokens", "max_output_tokens")


@dataclass
class ProviderFailure(Failure):
    provider_error: ProviderError = field(kw_only=True, repr=False)
    """Not redacted, so it may quote an API key."""


class Endpoint:
    """One backend's API. No reply or failure from it holds a secret."""

    def __init__(
        self, backend: str, url: str, timeout: float, headers: Headers, secrets: Collection[str]
    ) -> None:
        self._connection = Connection(backend, url, timeout, headers, secrets)
        self._name = self._connection.name
        self._at_openai = False

    @classmethod
    def for_api(
        cls, address: Address, config: ApiConfig, login: Login, headers: Headers | None = None
    ) -> Self:
        """The endpoint of a vendor's API. `login` is asked for each key, if there is any."""
        key = address.api_key()
        headers = {**(headers or {}), **(login(key) if key else {})}
        endpoint = cls(address.backend, address.url(""), config.timeout, headers, [key])
        endpoint._at_openai = address.at_vendor and isinstance(config, OpenAIConfig)
        if address.key_source:
            endpoint._connection.use_expiring_key(address.key_source, login)
        return endpoint

    @property
    def redact(self) -> Redactor:
        return self._connection.redact

    async def call(
        self,
        body: Json,
        read: ReplyReader,
        settings: Collection[str] = (),
        url: str | None = None,
        assemble: Assembler | None = None,
    ) -> Reply:
        """Post once, and return the reply that `read` finds, or raise a `Failure`.

        An error that names one of `settings` is the job's fault, and not the item's.
        With `assemble`, the response may be a stream of events.
        """
        payload = to_json(body)
        response = await self._connection.post(url, payload, stream=assemble is not None)
        if assemble and response.is_stream:
            reply = self._read_stream(response, assemble, read, settings)
        else:
            reply = self._read(response, parse(response.content), read, settings, len(payload))
        if self._at_openai:
            reply.token_charge = TokenCharge.KNOWN_LARGER
        elif reply.usage and "tokens" in reply.limits:
            cap = next((body[name] for name in _CAP_NAMES if type(body.get(name)) is int), 0)
            reply.token_charge = read_token_charge(response.headers, reply.usage.input_tokens, cap)
        return reply

    def interpret(
        self, status: int, document: Any, read: ReplyReader, settings: Collection[str] = ()
    ) -> Reply:
        """As `call`, for a response that came some other way, such as in a batch."""
        content = to_json(document)
        if status < 300 and len(content) > limits.TEXT_BYTES:
            raise too_long_failure(self._name, read_usage(mapping(document).get("usage")), True)
        return self._read(Response(status, {}, content), document, read, settings)

    @asynccontextmanager
    async def request(
        self,
        method: str,
        url: str,
        data: Any = None,
        json: Any = None,
        params: Mapping[str, Any] | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Yield a successful response, unread, or raise a `Failure`, also while it is read.

        `data` is sent again after a key is renewed. The timeout bounds silence in the response.
        """
        async with self._connection.open(method, url, data=data, json=json, params=params) as got:
            if isinstance(got, Response):
                error = read_provider_error(got.status, parse(got.content), got.content)
                raise self._provider_failure(error, got.headers, (), 0)
            yield got

    async def close(self) -> None:
        await self._connection.close()

    def _read_stream(
        self, response: Response, assemble: Assembler, read: ReplyReader, settings: Collection[str]
    ) -> Reply:
        events: list[Any] = []
        try:
            events = read_events(response.content)
            document = assemble(events)
        except ErrorInBody as error:
            return self._read_error(response, error.args[0], error, settings, len(events) > 1)
        except UnreadableReply as problem:
            end = response._replace(content=response.content.strip().rpartition(b"\n")[2])
            raise response.broken or self._unreadable(end, None, problem) from None
        reply = self._read(response, document, read, settings)
        if len(reply.text.encode()) + len(reply.thinking.encode()) > limits.TEXT_BYTES:
            raise too_long_failure(self._name, reply.usage, reply.usage is None)
        return reply

    def _read(
        self,
        response: Response,
        document: Any,
        read: ReplyReader,
        settings: Collection[str],
        size: int = 0,
    ) -> Reply:
        """Read a whole document. `size` is that of the request, in bytes."""
        try:
            if response.status >= 300:
                raise ErrorInBody(document)
            reply = read(document, response.content)
            clean_reply(reply, self.redact)
        except ErrorInBody as error:
            return self._read_error(response, document, error, settings, response.is_stream, size)
        except UnreadableReply as problem:
            raise self._unreadable(response, document, problem) from None
        reply.limits = read_limits(response.headers)
        return reply

    def _read_error(
        self,
        response: Response,
        document: Any,
        found: ErrorInBody,
        settings: Collection[str],
        begun: bool,
        size: int = 0,
    ) -> Reply:
        """The reply that an error stands for, or its failure. `begun` says that events had come."""
        error = read_provider_error(response.status, found.args[0], response.content)
        usage, quotas = read_usage(mapping(document).get("usage")), read_limits(response.headers)
        if error.filtered:
            # As for any error, one with no usage counts as not billed. Its text is not the model's.
            usage = usage or (Usage(0, 0) if response.status >= 400 else None)
            why = {"refusal": well_formed(self.redact.error(error.message))}
            return Reply("", usage, refused=True, limits=quotas, output=why)
        if error.ran_out_of_tokens:
            return Reply("", usage, cut_off=True, limits=quotas)
        failure = self._provider_failure(error, response.headers, settings, size)
        failure.usage = usage
        failure.maybe_billed |= begun and usage is None
        raise failure from None

    def _unreadable(self, response: Response, document: Any, problem: UnreadableReply) -> Failure:
        usage, quotas = read_usage(mapping(document).get("usage")), read_limits(response.headers)
        quoted = self.redact.error(response.content.decode(errors="replace"), 200)
        message = f"{self._name} sent something that is not a reply, as {problem}: {quoted}"
        return Failure(Fault.TRANSIENT, message, None, usage, usage is None, quotas)

    def _provider_failure(
        self, error: ProviderError, headers: Headers, settings: Collection[str], size: int
    ) -> ProviderFailure:
        quotas = read_limits(headers)
        room = quotas.get("input_tokens") or quotas.get("tokens") or size
        oversized = size / _MAX_BYTES_PER_TOKEN > room
        fault, advice = classify(error, headers, settings, oversized)
        detail = error.message
        if error.status < 400:
            detail = f"moved to {headers.get('location', '').partition('?')[0].rpartition('@')[2]}"
        detail = self.redact.error(detail).rstrip(".") or "no explanation"
        message = f"{self._name} answered {error.status}: {detail}. {advice}".rstrip()
        wait = read_retry_after(headers, error.words, throttled=fault is Fault.RATE_LIMITED)
        failure = ProviderFailure(fault, message, wait, limits=quotas, provider_error=error)
        failure.unavailable, failure.crowded = error.status in (498, 503, 529), error.crowded
        failure.maybe_billed = error.status == 524  # Cloudflare gave up waiting for the provider
        return failure
