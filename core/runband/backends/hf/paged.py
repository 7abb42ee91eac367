"""The fast path: continuous batching over a paged key-value cache.

Every step advances all running replies by a token, and computes some pages of new prompts.
"""

from collections import defaultdict, deque
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from runband.backends.hf.attention import AttentionStep, attend
from runband.backends.hf.blocks import Readers, arrange
from runband.backends.hf.cache import KVCache
from runband.backends.hf.forward import forward
from runband.backends.hf.graphs import GraphRunner
from runband.backends.hf.pages import PAGE_SIZE, CachePage, PageAllocator

MAX_KEPT_PROMPTS = 2
"""How many finished prompts keep their pages, so that a prefix outlives a moment with no calls."""


@dataclass(eq=False, slots=True)
class BatchRow:
    prompt: list[CachePage]
    reply: list[CachePage]
    token: int | None = None
    """The newest token of the reply, which the next step computes."""


class StepResult(NamedTuple):
    ready: list[BatchRow]
    """The rows whose next token can be picked."""
    logits: Tensor
    """One row for each of those, valid until the next step."""
    shares: dict[BatchRow, float]
    """How many of the step's tokens were computed for each row."""


class PagedBatch:
    def __init__(self, model: Any, room: float, cuda_graphs: bool = False) -> None:
        self._model = model
        self._pass = GraphRunner(model).forward if cuda_graphs else partial(forward, model)
        self._cache = KVCache(room)
        self._pages = PageAllocator()
        self._kept: deque[list[CachePage]] = deque()

    def add(self, ids: tuple[int, ...]) -> BatchRow:
        return BatchRow(self._pages.for_prompt(ids), [])

    def remove(self, row: BatchRow) -> None:
        self._pages.release(row.reply)
        self._kept.append(row.prompt)
        if len(self._kept) > MAX_KEPT_PROMPTS:
            self._pages.release(self._kept.popleft())

    def step(self, rows: list[BatchRow], max_pages: int) -> StepResult:
        """Run one forward pass, with at most `max_pages` pages of new prompts."""
        work = _StepInputs()
        sharers: dict[CachePage, list[BatchRow]] = {}
        replying: dict[BatchRow, int] = {}
        ending: dict[CachePage, int] = {}
        for row in rows:
            if row.token is not None:
                replying[row] = len(work.tokens)
                page = self._page_for_next(row)
                work.add((row.token,), page, row.prompt + row.reply)
                continue
            for at, page in enumerate(row.prompt):
                if not page.length and page.content and len(sharers) < max_pages:
                    work.add(page.content.ids, page, row.prompt[: at + 1])
                    sharers[page] = []
                    if page is row.prompt[-1]:
                        ending[page] = len(work.tokens) - 1
                if page in sharers:
                    sharers[page].append(row)

        logits = []
        if work.tokens:
            computed = self._forward(work, [*replying.values(), *ending.values()])
            logits.append(computed[: len(replying)])
            for at, page in enumerate(ending, len(replying)):
                page.logits = computed[at, None].clone()
        ready = list(replying)
        for row in rows:
            if row.token is None and (first := row.prompt[-1].logits) is not None:
                ready.append(row)
                logits.append(first)
        shares = {row: float(row in replying) for row in rows}
        for page, its_rows in sharers.items():
            for row in its_rows:
                shares[row] += page.length / len(its_rows)
        return StepResult(ready, torch.cat(logits) if len(logits) > 1 else logits[0], shares)

    def _page_for_next(self, row: BatchRow) -> CachePage:
        last = (row.reply or row.prompt)[-1]
        if not row.reply or last.length == PAGE_SIZE:
            row.reply.append(self._pages.for_reply(last.start + last.length))
        return row.reply[-1]

    def _forward(self, work: "_StepInputs", wanted: list[int]) -> Tensor:
        device = self._model.device
        ids, positions, pages, offsets = torch.tensor(work.tokens).T.contiguous().to(device)
        blocks = arrange(work.readers, device)
        step = AttentionStep(self._cache, self._pages.count, positions, pages, offsets, blocks)
        places = torch.tensor(wanted or [0], device=device)
        return self._pass(ids, positions, places, partial(attend, step))[: len(wanted)]


class _StepInputs:
    """The tokens of one step, with where each is stored and which pages each attends to."""

    def __init__(self) -> None:
        self.tokens: list[tuple[int, int, int, int]] = []
        self.readers: Readers = defaultdict(list)

    def add(self, ids: tuple[int, ...], page: CachePage, visible: list[CachePage]) -> None:
        places = range(len(self.tokens), len(self.tokens) + len(ids))
        for offset, token in enumerate(ids, page.length):
            self.tokens.append((token, page.start + offset, page.index, offset))
        page.length += len(ids)
        for seen in visible:
            self.readers[seen] += places
