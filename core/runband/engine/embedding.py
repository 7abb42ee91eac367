"""Embeds the rows of a job's pools, once for the whole job and before any trial.

The calls are journalled, so every shard, resume and worker compares the same vectors.
"""

import threading
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from runband.calls import CallFailed, Reply, Request
from runband.engine.identity import request_digest
from runband.items import Item, Problem
from runband.models.status import Reason, ReasonCode, Status
from runband.report.charges import EMBEDDING_ACCOUNT
from runband.store import embeddings
from runband.store.database import Connection
from runband.store.journal import PREPARATION, CallRecord
from runband.strategies.embeddings import Embedder, EmbeddingCall, pool_calls
from runband.strategies.pool import Pool
from runband.strategies.similarity import Similarity, smallest_first
from runband.text import excerpt

if TYPE_CHECKING:
    from runband.engine.job import JobRun
    from runband.engine.shard import ShardRun
    from runband.strategies.vectors import VectorTable

_NO_ITEM = Item("embedding", Problem(""), None)


def _not_embedded(text: str) -> str:
    raise CallFailed(f"{excerpt(text)} was not embedded")


class PoolEmbeddings:
    """The vectors of a job's pools, which its shards in this process share."""

    def __init__(self, job: "JobRun") -> None:
        self._job = job
        self.is_live = bool(job.experiment.embedders) and not job.definition.rescored_from
        """Whether it embeds at all. A rescored job's replies are stored, whatever the prompts."""
        self.tables: dict[str, VectorTable] = {}
        self._widths: dict[str, int] = {}
        self._loading = threading.Lock()

    @cached_property
    def _calls(self) -> dict[str, EmbeddingCall]:
        calls = pool_calls(self._job.experiment.examples(), self._job.example_pools)
        return {call.place: call for call in calls}

    def missing(self, connection: Connection) -> set[str]:
        """The places of the calls that are yet to be made."""
        if not self.is_live:
            return set()
        made = self._calls.keys() & embeddings.places(connection, self._job.row.key)
        one_each = {self._calls[place].model: place for place in made}
        stored = embeddings.vectors(connection, self._job.row.key, one_each.values())
        for model, place in one_each.items():
            self.require_width(model, stored[place][0])
        return self._calls.keys() - made

    def require_width(self, model: str, packed: str) -> None:
        """Raises CallFailed unless the vector is as long as the model's others in this job."""
        from runband.strategies.vectors import unpack

        width = len(unpack(packed))
        if (known := self._widths.setdefault(model, width)) != width:
            raise CallFailed(f"its vectors have {width} numbers, and its earlier ones had {known}")

    def load(self, connection: Connection) -> None:
        """Read the vectors, unless some are `missing`. It must run off the event loop."""
        if not self.is_live:
            return
        from runband.strategies.vectors import VectorTable

        with self._loading:
            if self.tables or self.missing(connection):
                return
            stored = embeddings.vectors(connection, self._job.row.key, self._calls)
            packed = defaultdict[str, dict[str, str]](dict)
            for place, call in self._calls.items():
                packed[call.model].update(zip(call.texts, stored[place], strict=True))
            self.tables = {model: VectorTable(own) for model, own in packed.items()}
            for each in self._job.experiment.examples():
                if each.embedding and each.select == "cluster":  # which the table then keeps
                    pool = self._job.example_pools[each.pool]
                    self.similarity(pool, each.embedding).clusters(each.count)

    def similarity(
        self, pool: Pool, model: str, vector_of: Callable[[str], str] = _not_embedded
    ) -> Similarity:
        if not self.is_live:
            return smallest_first(pool, model)
        from runband.strategies.vectors import VectorIndex

        return VectorIndex(self.tables[model], pool.texts, vector_of)

    async def embed(self, shard: "ShardRun", place: str) -> None:
        """Make one of the calls. If it fails, the job pauses, since no example could be picked."""
        call = self._calls[place]
        try:
            await embed(shard, call, PREPARATION)
        except CallFailed as failure:
            longest = excerpt(max(call.texts, key=len))
            which = f"a batch of examples, whose longest is {longest}"
            text = f"{call.model} could not embed {which}: {failure}"
            self._job.stop(Status.PAUSED, Reason(ReasonCode.PROVIDER_REFUSED, text))


async def embed(shard: "ShardRun", call: EmbeddingCall, position: int) -> list[str]:
    """The packed vectors, from the cache or the model. A failure is raised, and not journalled."""
    from runband.strategies.vectors import pack

    job, result = shard.job, None
    caller, sampling = job.callers[call.model], Embedder().sampling
    model = caller.model
    request = Request(
        model.model, call.messages, sampling, 0, _NO_ITEM, position, purpose="embedding"
    )
    asked = request_digest(request, model.columns)
    if job.cache:
        with shard.stop_signal:
            result = await job.cache.find(asked, caller, embeddings.KEY)
    if result and result.reply and "vectors" in result.reply.output:
        vectors: list[str] = result.reply.output["vectors"]
    else:
        result = await caller.call(request, shard.stop_signal, job.charges.tally(EMBEDDING_ACCOUNT))
        if result.reply is None:
            raise CallFailed(result.error)
        vectors = [*map(pack, result.reply.output["embeddings"])]
    job.embeddings.require_width(call.model, vectors[0])
    result = result._replace(reply=Reply("", result.usage, output={"vectors": vectors}))
    where = embeddings.KEY, call.place, asked, model.identity
    shard.journal.add_call(CallRecord(*where, model.name, request.messages, result))
    return vectors
