"""Runs the calls that need one pass through a model, in padded batches of like length."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from runband.backends.hf import memory
from runband.backends.hf.device import PendingCall, device_lock
from runband.backends.hf.loading import version_of
from runband.backends.hf.optimizations import max_batched_length
from runband.backends.wire import UnreadableReply
from runband.calls import Failure, Fault, Reply, Request, Usage

CPU_TOKENS, GPU_TOKENS = 1024, 16_384
"""The most tokens in a batch, padding included."""


@dataclass(eq=False)
class Row:
    """One text that goes through the model."""

    inputs: dict[str, list[int]]
    positions: range | list[int] = range(0)
    """The tokens that are scored, if they are not all taken together."""
    result: list[float] | None = None
    seconds: float = 0.0

    def __len__(self) -> int:
        return len(self.inputs["input_ids"])


class Scorer(ABC):
    """Turns one kind of call into rows for a model, and the model's output into its reply."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer
        self.config = model.config.get_text_config()
        self.pad: int | None = tokenizer.pad_token_id or 0
        """None if the model takes only one row at a time."""

    @abstractmethod
    def rows(self, request: Request) -> list[Row]:
        """Raises `Failure` for a call that the model cannot take."""

    @abstractmethod
    def forward(self, rows: list[Row], inputs: dict[str, Tensor]) -> list[Tensor]:
        """Each row's numbers. `inputs` are the rows, padded on the right."""

    @abstractmethod
    def reply(self, request: Request, rows: list[Row]) -> Reply:
        """The reply, with the tokens that it read as its usage."""


def check_length(length: int, context: float) -> None:
    if length > context:
        raise Failure(
            Fault.PERMANENT,
            f"the text to score has {length:,} tokens, and the model's context holds {context:,}. "
            "Shorten the prompt.",
        )


class ScoringRunner:
    def __init__(self, scorer: Scorer, batch: int | None = None) -> None:
        self._scorer = scorer
        self._most_tokens = CPU_TOKENS if scorer.model.device.type == "cpu" else GPU_TOKENS
        self._most_rows = 1 if scorer.pad is None else batch or self._most_tokens
        self._rescaled_past = max_batched_length(scorer.config)
        self._waiting: list[tuple[PendingCall, list[Row]]] = []
        self._running: deque[tuple[Row, PendingCall, list[Row]]] = deque()

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._running)

    def accept(self, call: PendingCall) -> None:
        with call.reading_prompt():
            self._waiting.append((call, self._scorer.rows(call.request)))

    def advance(self, make_room: Callable[[], bool]) -> None:
        """Run one batch. Calls that come meanwhile wait until all earlier ones are done."""
        if not self._running:
            entries = [(row, call, rows) for call, rows in self._waiting for row in rows]
            self._running, self._waiting = deque(sorted(entries, key=lambda e: -len(e[0]))), []
        if not (batch := self._next_batch()):
            return
        if self._run([row for row, _, _ in batch]):
            for _, call, rows in batch:
                if not call.future.done() and all(row.result is not None for row in rows):
                    call.end(self._result(call.request, rows))
            return
        memory.reclaim()
        if not make_room():
            if len(batch) == 1:
                batch[0][1].end_out_of_memory()
            else:
                self._most_tokens = len(batch[0][0]) * (len(batch) // 2)
        self._running.extendleft(reversed(batch))

    def _next_batch(self) -> list[tuple[Row, PendingCall, list[Row]]]:
        batch: list[tuple[Row, PendingCall, list[Row]]] = []
        while self._running and len(batch) < self._most_rows:
            row, call, _ = self._running[0]
            width = len(batch[0][0]) if batch else 0
            if width * (len(batch) + 1) > self._most_tokens:
                break
            if len(row) <= self._rescaled_past < width:
                break
            entry = self._running.popleft()
            if not call.future.done():
                batch.append(entry)
        return batch

    def _run(self, rows: list[Row]) -> bool:
        """Fill in the rows' results. False if memory ran out."""
        try:
            with device_lock, torch.inference_mode():
                started = time.perf_counter()
                results = [each.tolist() for each in self._scorer.forward(rows, self._padded(rows))]
                seconds = (time.perf_counter() - started) / len(rows)
        except Exception as error:
            if memory.exhausted(error):
                return False
            raise
        for row, result in zip(rows, results, strict=True):
            row.result, row.seconds = result, seconds
        return True

    def _padded(self, rows: list[Row]) -> dict[str, Tensor]:
        width, padded = len(rows[0]), {}
        given = [{**row.inputs, "attention_mask": [1] * len(row)} for row in rows]
        for name in given[0]:
            pad = [self._scorer.pad if name == "input_ids" else 0]
            values = [each[name] + pad * (width - len(each[name])) for each in given]
            padded[name] = torch.tensor(values, device=self._scorer.model.device)
        return padded

    def _result(self, request: Request, rows: list[Row]) -> Reply | Failure:
        try:
            reply = self._scorer.reply(request, rows)
        except UnreadableReply as problem:
            return Failure(Fault.PERMANENT, f"the model's output cannot be used, as {problem}.")
        seconds = sum(row.seconds for row in rows)
        reply.usage = (reply.usage or Usage(0, 0))._replace(device_seconds=seconds)
        reply.model_version = version_of(self._scorer.model)
        return reply
