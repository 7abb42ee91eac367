"""The local backend, and its thread that loads models and runs them in turn."""

import asyncio
import gc
import logging
import threading
from collections.abc import Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from queue import SimpleQueue
from typing import TYPE_CHECKING, NamedTuple

from runband.backends.hf.settings import check_scoring_params, params_of
from runband.backends.kinds import HfConfig
from runband.calls import Failure, Fault, Purpose, Reply, Request, Sampling
from runband.errors import missing_extra

if TYPE_CHECKING:
    from runband.backends.hf.runner import ModelRunner
    from runband.backends.hf.scoring import ScoringRunner

CLOSE_TIMEOUT = 10
"""How long closing waits for the thread. A step ends sooner, and a download is abandoned."""
_CAUSAL_PURPOSES = ("generation", "likelihood")

log = logging.getLogger(__name__)
device_lock = threading.Lock()
"""Lets one of a process's backends compute at a time, so that no second of a device is charged
twice, and nothing else uses CUDA while a graph is captured."""


class LocalBackend:
    def __init__(self, config: HfConfig) -> None:
        self._config = config
        self._device: DeviceThread | None = None

    def check(self, model: str, sampling: Sampling) -> None:
        params_of(sampling)

    def check_scoring(self, model: str, sampling: Sampling, purpose: Purpose) -> None:
        check_scoring_params(sampling, purpose)

    async def complete(self, request: Request) -> Reply:
        if any(turn["role"] == "tool" for turn in request.messages):
            raise Failure(Fault.PERMANENT, "a local model cannot be sent tool calls and results.")
        if self._device is None:
            # Not in `check`: the process that accepts a job may leave its calls to a worker.
            if not (find_spec("torch") and find_spec("transformers")):
                raise Failure(Fault.FATAL, str(missing_extra("hf", "A local model")))
            self._device = DeviceThread(self._config)
        return await asyncio.wrap_future(self._device.submit(request))

    async def close(self) -> None:
        device, self._device = self._device, None
        if device is not None:
            await asyncio.to_thread(device.close)


class PendingCall(NamedTuple):
    request: Request
    future: Future[Reply]

    def end(self, result: Reply | Failure) -> None:
        with suppress(InvalidStateError):  # it was cancelled
            if isinstance(result, Failure):
                self.future.set_exception(result)
            else:
                self.future.set_result(result)

    @contextmanager
    def reading_prompt(self) -> Iterator[None]:
        """End this call, and no other, if its prompt cannot be turned into tokens."""
        try:
            yield
        except Failure as failure:
            self.end(failure)
        except Exception as error:  # a chat template may refuse a conversation in any way
            self.end(Failure(Fault.PERMANENT, f"the model cannot take this prompt: {error}"))

    def end_out_of_memory(self) -> None:
        message = "the device has too little memory for this call, even alone."
        self.end(Failure(Fault.PERMANENT, message))


class DeviceThread:
    """Takes calls from any thread, and advances each busy model by one step at a time."""

    def __init__(self, config: HfConfig) -> None:
        self._config = config
        self._inbox: SimpleQueue[PendingCall | None] = SimpleQueue()
        self._open: dict[Future[Reply], PendingCall] = {}
        self._runners: dict[str, ModelRunner | ScoringRunner] = {}
        self._thread = threading.Thread(target=self._serve, name="runband-hf", daemon=True)
        self._thread.start()

    def submit(self, request: Request) -> Future[Reply]:
        """Queue a call. Cancelling the future frees its place in the batch at the next step."""
        call = PendingCall(request, Future())
        self._open[call.future] = call
        call.future.add_done_callback(self._open.pop)
        self._inbox.put(call)
        return call.future

    def close(self) -> None:
        for call in self._open.copy().values():
            call.end(Failure(Fault.TRANSIENT, "the local backend was closed."))
        self._inbox.put(None)
        self._thread.join(CLOSE_TIMEOUT)

    def _serve(self) -> None:
        while True:
            busy = [name for name, runner in self._runners.items() if runner.busy]
            if busy and self._inbox.empty():
                for name in busy:
                    self._advance(name)
            elif (call := self._inbox.get()) is None:
                break
            elif not call.future.done():
                self._accept(call)
        self._runners.clear()

    def _accept(self, call: PendingCall) -> None:
        name = _runner_name(call.request)
        try:
            if name not in self._runners:
                self._runners[name] = self._load(call.request)
        except Exception as error:
            self._fail(name, "cannot be loaded", error)
        else:
            self._runners[name].accept(call)

    def _load(self, request: Request) -> "ModelRunner | ScoringRunner":
        from runband.backends.hf import embedding, loading, reward, runner, scoring

        name, config = request.model, self._config
        if request.purpose in _CAUSAL_PURPOSES:
            return runner.ModelRunner.load(name, config, self._unload_idle)
        load = (
            reward.RewardScorer if request.purpose == "reward" else embedding.EmbeddingScorer
        ).load
        scorer = loading.with_room(lambda: load(name, config), self._unload_idle)
        return scoring.ScoringRunner(scorer, config.batch)

    def _advance(self, name: str) -> None:
        try:
            self._runners[name].advance(self._unload_idle)
        except Exception as error:
            log.debug("%s failed", name, exc_info=True)
            del self._runners[name]
            self._fail(name, "failed", error)

    def _unload_idle(self) -> bool:
        """Unload the models that have no calls, and say whether there were any."""
        idle = [name for name, runner in self._runners.items() if not runner.busy]
        for name in idle:
            del self._runners[name]
        if idle:
            gc.collect()  # a model's modules refer to each other
        return bool(idle)

    def _fail(self, name: str, what: str, error: Exception) -> None:
        """End all of a model's open calls with a fatal failure."""
        why = " ".join(str(error).split())[:600] or type(error).__name__
        for call in self._open.copy().values():
            if _runner_name(call.request) == name:
                call.end(Failure(Fault.FATAL, f"the model {what}: {why}"))


def _runner_name(request: Request) -> str:
    """A checkpoint is loaded with another head for embeddings and for rewards."""
    is_causal = request.purpose in _CAUSAL_PURPOSES
    return request.model if is_causal else f"{request.model} for {request.purpose}"
