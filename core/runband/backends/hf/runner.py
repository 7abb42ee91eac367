"""Schedules one loaded model's sequences: admits, advances, charges and retires them."""

import logging
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from runband.backends.hf import cpu, memory, plain
from runband.backends.hf.codec import ChatCodec
from runband.backends.hf.device import PendingCall, device_lock
from runband.backends.hf.likelihood import LikelihoodScorer
from runband.backends.hf.loading import load, with_room
from runband.backends.hf.optimizations import select_optimizations
from runband.backends.hf.paged import BatchRow, PagedBatch
from runband.backends.hf.sampling import choose
from runband.backends.hf.scoring import ScoringRunner
from runband.backends.hf.sequence import SequenceFactory, TokenSequence
from runband.backends.hf.settings import source_of
from runband.backends.kinds import HfConfig

CPU_BATCH, GPU_BATCH = 64, 512
SAMPLE_TEXT = "A farmer has 17 sheep, and all but 9 run away. How many are left on the farm"

log = logging.getLogger(__name__)


class ModelRunner:
    def __init__(self, model: Any, processor: Any, batch: int | None = None) -> None:
        cpu.tune(model)
        self._model = model
        codec = ChatCodec(processor)
        self._sequences = SequenceFactory(model, codec)
        self._room = memory.room_for_cache(model.device, model.get_memory_footprint())
        with torch.no_grad():
            self.optimizations = select_optimizations(
                model, tuple(codec.tokenizer(SAMPLE_TEXT).input_ids)[:16]
            )
        self._max_batch = batch or (CPU_BATCH if model.device.type == "cpu" else GPU_BATCH)
        self._limit = float(self._max_batch)
        self._waiting: deque[TokenSequence] = deque()
        self._running: dict[TokenSequence, BatchRow | None] = {}
        self._batch = PagedBatch(model, self._room, self.optimizations.cuda_graphs)
        self._admitted = 0
        """Sequences admitted since the cache was last empty."""
        self._charged_until = 0.0
        self._likelihoods = ScoringRunner(LikelihoodScorer(model, codec.tokenizer), batch)

    @classmethod
    def load(cls, name: str, config: HfConfig, make_room: Callable[[], bool]) -> "ModelRunner":
        source = source_of(name, config)
        return with_room(lambda: cls(*load(source, config), config.batch), make_room)

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._running) or self._likelihoods.busy

    def accept(self, call: PendingCall) -> None:
        if call.request.purpose == "likelihood":
            self._likelihoods.accept(call)
            return
        with call.reading_prompt():
            self._waiting.append(self._sequences.sequence(call))

    def advance(self, make_room: Callable[[], bool]) -> None:
        """Take one step of the paged path, or run one batch down the plain one."""
        if self._likelihoods.busy:
            self._likelihoods.advance(make_room)
        try:
            with device_lock, torch.inference_mode():
                self._charged_until = time.perf_counter()
                self._retire()
                self._admit()
                if any(self._running.values()):
                    self._step()
                elif self._running:
                    plain.generate(self._model, list(self._running), self._extend)
                self._retire()
                return
        except Exception as error:
            if not memory.exhausted(error):
                raise
        self._shrink(make_room())  # outside the handler, whose traceback holds the tensors

    def _admit(self) -> None:
        """Move waiting sequences into the batch, in order, while they fit and take its path."""
        while self._waiting and len(self._running) < int(self._limit):
            sequence = self._waiting[0]
            if not sequence.done:
                paged = self.optimizations.paged and self._batchable(sequence)
                if self._running and not (
                    any(self._running.values()) if paged else self._pads_with_others(sequence)
                ):
                    return
                self._running[sequence] = self._batch.add(sequence.ids) if paged else None
                self._admitted += 1
            self._waiting.popleft()

    def _batchable(self, sequence: TokenSequence) -> bool:
        longest = len(sequence.prompt.ids) + sequence.cap
        return sequence.prompt.inputs is None and longest <= self.optimizations.max_batched_length

    def _pads_with_others(self, sequence: TokenSequence) -> bool:
        """Whether a sequence can join the running ones in a padded batch on the plain path."""
        batch = [*self._running, sequence]
        # `generate` carries finished rows along, and they too must stay within the context.
        reach = max(len(s.ids) for s in batch) + max(s.cap - len(s.written) for s in batch)
        fits = reach <= min(self._sequences.context, self.optimizations.max_batched_length)
        return self.optimizations.padded and fits and all(map(self._batchable, batch))

    def _step(self) -> None:
        owners = {row: sequence for sequence, row in self._running.items() if row}
        ready, logits, shares = self._batch.step(list(owners), max(1, int(self._limit) // 8))
        work = {owners[row]: share for row, share in shares.items()}
        if not ready:
            self._charge(work)
            return
        self._extend(logits, [owners[row] for row in ready], work)
        for row in ready:
            row.token = owners[row].written[-1]

    def _extend(
        self,
        logits: Tensor,
        sequences: list[TokenSequence],
        work: dict[TokenSequence, float] | None = None,
    ) -> None:
        choices = choose(logits, sequences)
        self._charge(work if work and any(work.values()) else dict.fromkeys(sequences, 1.0))
        for sequence, choice in zip(sequences, choices, strict=True):
            sequence.add(*choice)

    def _charge(self, work: dict[TokenSequence, float]) -> None:
        """Share the time since the last charge, in proportion to the tokens computed for each."""
        started, self._charged_until = self._charged_until, time.perf_counter()
        seconds_per_token = (self._charged_until - started) / sum(work.values())
        for sequence, tokens in work.items():
            sequence.device_seconds += seconds_per_token * tokens

    def _retire(self) -> None:
        for sequence in [sequence for sequence in self._running if sequence.done]:
            if row := self._running.pop(sequence):
                self._batch.remove(row)
            # After running out of memory, the batch grows again, by one for each batch that fits.
            self._limit = min(self._max_batch, self._limit + 1 / self._limit)

    def _shrink(self, room_was_made: bool) -> None:
        """After running out of memory, requeue the running sequences with the tokens they have."""
        running, alone = list(self._running), self._limit < 2 and self._admitted <= 1
        # With no graphs from now on: their memory is better spent on sequences.
        self._running, self._batch, self._admitted = {}, PagedBatch(self._model, self._room), 0
        memory.reclaim()
        if alone and not room_was_made:
            for sequence in running:
                sequence.call.end_out_of_memory()
            self._limit = self._max_batch  # it was this call that did not fit
            return
        if not room_was_made:
            self._limit = max(1, len(running) * 2 // 3)
            log.info("Out of memory. The batch shrinks to %d sequences.", self._limit)
        self._waiting.extendleft(reversed(running))
