"""What the clients of the two vendors' batch APIs share. `batch_api` says what is billed."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from runband.backends.batch_api import LineResult
from runband.backends.batch_lines import MAX_RESULT_BYTES, split_lines
from runband.backends.endpoint import ProviderFailure
from runband.backends.prices import BATCH
from runband.backends.wire import Json, mapping, parse, string, too_long_failure
from runband.calls import Failure, Fault, Reply, Request, Usage

if TYPE_CHECKING:
    from runband.backends.anthropic import AnthropicBackend
    from runband.backends.openai import OpenAIBackend

CLOCK_MARGIN = 900
"""Seconds by which the clock of the host that created a batch may have been ahead."""

_TOO_LONG = "over the limit"
_CUSTOM_ID = re.compile(rb'"custom_id": ?"([\w-]+)"')


class BatchClient(ABC):
    root: str
    """The route of the list of batches."""

    def __init__(self, backend: "OpenAIBackend | AnthropicBackend") -> None:
        self._backend, self._endpoint = backend, backend.endpoint
        self._name = f"Backend '{backend.address.backend}'"

    @abstractmethod
    def _url(self, route: str) -> str: ...

    @abstractmethod
    def _has_ended(self, batch: Json) -> bool: ...

    @abstractmethod
    def _finished(self, batch: Json) -> int:
        """How many lines the vendor says have a result."""

    @abstractmethod
    def _result_routes(self, batch: Json) -> Sequence[str]:
        """Where an ended batch's results are."""

    @abstractmethod
    def _outcome(self, row: Json) -> tuple[int | None, Any]:
        """The status and the document of a line of results."""

    async def results(self, batch_id: str, token: str) -> AsyncGenerator[LineResult]:
        answered: set[str] = set()
        # These wait for the end, as a paid answer to the same line must win over them.
        unanswered: dict[str, LineResult] = {}
        batch = await self._ended_batch(batch_id)
        routes, expected = self._result_routes(batch), self._finished(batch)
        # A gateway can end a download early with no error, so a short one gets a second try.
        for route in [*routes, *routes]:
            async with aclosing(self._download(route)) as lines:
                async for line in lines:
                    owner, _, name = line.custom_id.partition("-")
                    if owner != token or name in answered:
                        continue
                    if line.status == 200:
                        answered.add(name)
                        unanswered.pop(name, None)
                        yield line._replace(custom_id=name)
                    else:
                        unanswered.setdefault(name, line._replace(custom_id=name))
            if route == routes[-1] and len(answered) + len(unanswered) >= expected:
                break
        for line in unanswered.values():
            yield line

    def read(self, result: LineResult, request: Request) -> Reply | None:
        if result.status is None:
            return None
        if result.document == _TOO_LONG:
            raise too_long_failure(self._name, maybe_billed=True)
        try:
            reply = self._backend.prepare(request).read(result.status, result.document)
        except Failure as failure:
            if result.status != 200 and self._backend.adapt(request, failure):
                return None
            failure.usage = _in_batch(failure.usage)
            raise
        reply.usage = _in_batch(reply.usage)
        return reply

    async def cancel(self, batch_id: str) -> None:
        try:
            await self._ask("POST", f"{self._route(batch_id)}/cancel")
        except ProviderFailure:
            if not self._has_ended(await self._batch(batch_id)):
                raise

    def _route(self, batch_id: str) -> str:
        return f"{self.root}/{quote(batch_id, safe='')}"

    async def _ask(self, method: str, route: str, **content: Any) -> Json:
        try:
            async with self._endpoint.request(method, self._url(route), **content) as response:
                return mapping(parse(await response.read()))
        except ProviderFailure as failure:
            raise self._explained(failure, route) from None

    def _explained(self, failure: ProviderFailure, route: str) -> ProviderFailure:
        """Change what a failure means for a live call to what it means for a batch."""
        error = failure.provider_error
        said = f"{error.status}: {self._endpoint.redact.error(error.message, 200).rstrip('.')}"
        if route not in (self.root, "/files"):
            if error.status in (404, 410):
                failure.fault = Fault.PERMANENT
                failure.message = f"{self._name} no longer has the batch or its results ({said})."
            elif failure.fault is Fault.PERMANENT:  # which would say that they are gone
                failure.fault = Fault.TRANSIENT
        elif error.status in (404, 405, 501):
            failure.fault = Fault.FATAL
            failure.message = f"{self._name} has no batch API ({said}). Remove batch from the job."
        elif error.status == 413:
            failure.message = f"{self._name} refused the batch as too large ({said})."
        elif "token_limit_exceeded" in error.words:  # Azure refuses at once
            failure.fault = Fault.RATE_LIMITED
        return failure

    def _unreadable(self, what: str, maybe_billed: bool = False) -> Failure:
        message = f"{self._name} sent something that is not {what}."
        return Failure(Fault.TRANSIENT, message, maybe_billed=maybe_billed)

    async def _submit(self, **content: Any) -> str:
        """Post a new batch. Only a refusal, or a connection never made, shows that none exists."""
        try:
            batch = await self._ask("POST", self.root, **content)
        except ProviderFailure as failure:
            status = failure.provider_error.status
            refused = (400 <= status < 500 and status not in (408, 409, 499)) or status == 501
            failure.maybe_billed = not refused
            raise
        if not (batch_id := string(batch.get("id"))):
            raise self._unreadable("a new batch", maybe_billed=True)
        return batch_id

    async def _batch(self, batch_id: str) -> Json:
        batch = await self._ask("GET", self._route(batch_id))
        if not batch.get("id"):
            raise self._unreadable("a batch")
        return batch

    async def _ended_batch(self, batch_id: str) -> Json:
        if not self._has_ended(batch := await self._batch(batch_id)):
            raise Failure(Fault.TRANSIENT, f"{self._name} has not ended the batch yet.")
        return batch

    async def _delete(self, route: str) -> None:
        try:
            await self._ask("DELETE", route)
        except ProviderFailure as failure:
            if failure.provider_error.status not in (404, 405, 410, 501):
                raise

    async def _listed_since(
        self, since: float, cursor: str, created_at: Callable[[Any], float]
    ) -> AsyncGenerator[tuple[Json, float]]:
        """The batches that may be from after `since`, each with the seconds by which it is."""
        params, cursors = {"limit": "100"}, set()
        while True:
            try:
                async with self._endpoint.request(
                    "GET", self._url(self.root), params=params
                ) as response:
                    start = since + _clock_lead(response.headers.get("date", ""))
                    page = mapping(parse(await response.read()))
            except ProviderFailure as failure:
                raise self._explained(failure, self.root) from None
            try:
                batches = page["data"]
                delays = [created_at(batch["created_at"]) - start for batch in batches]
                last = batches[-1]["id"] if page.get("has_more") else None
            except (LookupError, TypeError, ValueError):
                raise self._unreadable("a list of batches") from None
            for batch, delay in zip(batches, delays, strict=True):
                if delay >= -CLOCK_MARGIN:
                    yield batch, delay
            # The rest are older only if the list has the newest first.
            if last is None or delays[-1] < min(-CLOCK_MARGIN, delays[0]):
                return
            if last in cursors:
                raise self._unreadable("the next page of its batches")
            cursors.add(last)
            params[cursor] = last

    async def _download(self, route: str) -> AsyncGenerator[LineResult]:
        """A file's results, with their whole `custom_id`s. Lines that have none are skipped."""
        legible = junk = False
        try:
            async with self._endpoint.request("GET", self._url(route)) as response:
                async for line in split_lines(response.content.iter_any()):
                    if result := self._decode(line):
                        legible = True
                        yield result
                    elif line.strip():
                        junk = True
                        if not line.endswith(b"\n"):
                            raise self._unreadable("the whole of a batch's results")
        except ProviderFailure as failure:
            raise self._explained(failure, route) from None
        except Failure as failure:
            failure.maybe_billed = False
            raise
        if junk and not legible:  # such as a proxy's page
            raise self._unreadable("a batch's results")

    def _decode(self, line: bytes) -> LineResult | None:
        if len(line) > MAX_RESULT_BYTES:
            named = _CUSTOM_ID.search(line)
            return LineResult(named[1].decode(), 200, _TOO_LONG) if named else None
        row = mapping(parse(self._endpoint.redact.reply(line.decode(errors="replace")).encode()))
        name = string(row.get("custom_id"))
        return LineResult(name, *self._outcome(row)) if name else None


def _in_batch(usage: Usage | None) -> Usage | None:
    return usage and usage._replace(service_tier=BATCH)


def _clock_lead(date: str) -> float:
    """Seconds by which the server's clock is ahead of ours, from its `Date` header."""
    with suppress(ValueError):
        return parsedate_to_datetime(date).timestamp() - time.time()
    return 0.0
