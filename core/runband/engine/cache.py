"""Finds earlier jobs' replies to identical requests."""

import asyncio
from collections import defaultdict
from functools import partial

from runband.backends.prices import BATCH
from runband.calls import Usage
from runband.engine.engine import Engine
from runband.engine.model_caller import ModelCaller
from runband.store.journal import CallRecord, CallResult, TrialKey, reusable

DIGESTS_PER_QUERY = 500

Found = dict[tuple[bytes, str], list[CallRecord]]


class ReplyCache:
    """Looks replies up by request. Calls that ask at about the same moment share one query."""

    def __init__(self, engine: Engine, job: int, project: str) -> None:
        self._engine, self._job, self._project = engine, job, project
        self._digests: set[bytes] = set()
        self._query: asyncio.Task[Found] | None = None

    async def find(
        self, digest: bytes, caller: ModelCaller, trial: TrialKey, is_batched: bool = False
    ) -> CallResult | None:
        """A reply of the caller's model, marked as reused, with the cost that it would have now."""
        if self._query is None or len(self._digests) >= DIGESTS_PER_QUERY:
            self._digests = set()
            self._query = asyncio.create_task(self._fetch(self._digests))
        self._digests.add(digest)
        if not (found := (await asyncio.shield(self._query)).get((digest, caller.model.identity))):
            return None
        # Duplicated items make the same request, and each should keep its own reply.
        result = max(found, key=partial(_same_item_and_variant, trial)).result
        usage = result.usage and _billed_as(result.usage, is_batched)
        return result._replace(cost_usd=caller.cost(usage), reused=True)

    async def _fetch(self, digests: set[bytes]) -> Found:
        if digests is self._digests:
            self._query = None
        found = defaultdict(list)
        for call in await self._engine.read(reusable, self._job, self._project, digests):
            found[call.digest, call.origin].append(call)
        return found


def _billed_as(usage: Usage, is_batched: bool) -> Usage:
    """A reused reply's usage as this job would be billed, so that its variants' costs compare."""
    if is_batched == (usage.service_tier == BATCH):
        return usage
    return usage._replace(service_tier=BATCH if is_batched else None)


def _same_item_and_variant(trial: TrialKey, call: CallRecord) -> tuple[bool, bool]:
    return call.trial[0] == trial[0], call.trial[1] == trial[1]
