"""Captures forward passes as CUDA graphs and replays them, to save Python's time in small steps.

Attention changes its shapes at every step, and the rest depends only on the number of tokens. So a
captured pass is one graph from each layer's attention to the next, with attention run between.
"""

import gc
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from runband.backends.hf.forward import Attend, AttentionInputs, forward

SIZES = (16, 64, 128, 256, 384, 512, 768, 1024)
"""The token counts to which a step is padded. A larger step keeps the GPU busy as it is."""


class GraphRunner:
    """Runs each step on the captured pass of the next size up, capturing it at first use."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._stream = torch.cuda.Stream(model.device)  # type: ignore[no-untyped-call]
        self._pool = torch.cuda.graph_pool_handle()
        self._captured: dict[int, CapturedPass] = {}

    def forward(self, ids: Tensor, positions: Tensor, wanted: Tensor, attend: Attend) -> Tensor:
        """Like `forward.forward`, but the logits are valid only until the next call."""
        size = next((size for size in SIZES if size >= len(ids)), None)
        if size is None:
            return forward(self._model, ids, positions, wanted, attend)
        with torch.cuda.device(ids.device):
            if size not in self._captured:
                with _isolated(self._stream):
                    self._captured[size] = CapturedPass(self._model, size, self._pool)
            return self._captured[size].replay(ids, positions, wanted, attend)


class CapturedPass:
    def __init__(self, model: Any, size: int, pool: Any) -> None:
        self._inputs = torch.zeros(3, size, dtype=torch.long, device=model.device)
        ids, positions, wanted = self._inputs
        # A model that reads values back, as some do to route to experts, cannot be recorded.
        # It must fail here, since a recording that fails leaves the allocator in disorder.
        with _no_host_sync():
            forward(model, ids, positions, wanted, _blank)

        self._pool = pool
        self._graphs: list[torch.cuda.CUDAGraph] = []
        self._gaps: list[tuple[AttentionInputs, Tensor]] = []
        self._begin()
        try:
            self._logits = forward(model, ids, positions, wanted, self._leave_gap)
        finally:
            if torch.cuda.is_current_stream_capturing():
                self._graphs[-1].capture_end()

    def replay(self, ids: Tensor, positions: Tensor, wanted: Tensor, attend: Attend) -> Tensor:
        for place, given in zip(self._inputs, (ids, positions, wanted), strict=True):
            place[: len(given)] = given
        tokens = len(ids)
        for graph, (heads, output) in zip(self._graphs, self._gaps, strict=False):
            graph.replay()
            query, key, value = (part.narrow(2, 0, tokens) for part in heads[:3])
            output[:, :tokens] = attend(heads._replace(query=query, key=key, value=value))
        self._graphs[-1].replay()
        return self._logits[: len(wanted)]

    def _begin(self) -> None:
        self._graphs.append(torch.cuda.CUDAGraph())
        self._graphs[-1].capture_begin(self._pool, capture_error_mode="thread_local")

    def _leave_gap(self, heads: AttentionInputs) -> Tensor:
        self._graphs[-1].capture_end()
        self._gaps.append((heads, output := _blank(heads)))
        self._begin()
        return output


def _blank(heads: AttentionInputs) -> Tensor:
    _, count, tokens, _ = heads.query.shape
    return heads.query.new_zeros(1, tokens, count, heads.value.shape[3])


@contextmanager
def _isolated(stream: torch.cuda.Stream) -> Iterator[None]:
    """Run on a stream of its own, with no garbage collection to free an older graph meanwhile."""
    torch.cuda.synchronize()
    collecting = gc.isenabled()
    gc.disable()
    try:
        with torch.cuda.stream(stream):
            yield
    finally:
        if collecting:
            gc.enable()
    torch.cuda.synchronize()


@contextmanager
def _no_host_sync() -> Iterator[None]:
    """Make any operation that reads a value back from the GPU raise an error."""
    with warnings.catch_warnings(action="ignore"):  # that the mode is a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")
