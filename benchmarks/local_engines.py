"""Runs a workload on Runband's local backend, and on the continuous batching in transformers.

An engine's `ready` sets up what is not timed. It yields a function that writes the replies, and
returns how many tokens they have.
"""

from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from itertools import islice

import torch
from transformers import ContinuousBatchingConfig, GenerationConfig

from runband.backends.hf.device import PendingCall
from runband.backends.hf.runner import ModelRunner
from runband.calls import Request, Sampling
from runband.items import Item, Problem


class Runband:
    name = "runband"

    def __init__(self, model, tokenizer):
        # A runner that knows no end token writes each reply to its limit.
        model.generation_config = GenerationConfig()
        end, tokenizer.eos_token = tokenizer.eos_token, None
        self._runner = ModelRunner(model, tokenizer)
        tokenizer.eos_token = end

    @contextmanager
    def ready(self, work):
        yield partial(self._run, work)

    def _run(self, work):
        calls, item = [], Item("1", Problem(""), None)
        for prompt in work.prompts:
            sampling = Sampling(prompt.reply_length, work.temperature)
            for seed in range(work.samples):
                request = Request("", prompt.messages, sampling, seed, item)
                calls.append(PendingCall(request, Future()))
                self._runner.accept(calls[-1])
        while self._runner.busy:
            self._runner.advance(lambda: False)
        return sum(call.future.result().usage.output_tokens for call in calls)


class Transformers:
    name = "transformers"

    def __init__(self, model):
        self._model = model

    @contextmanager
    def ready(self, work, requests=None, batch_tokens=None):
        """The most requests and tokens in a batch. None leaves them to transformers."""
        settings = {"max_requests_per_batch": requests, "max_batch_tokens": batch_tokens}
        if self._model.device.type == "cpu":  # where the cache would take most of the memory
            settings |= {"page_size": 16, "num_blocks": 2048}
        sampling = {"do_sample": True, "temperature": work.temperature, "top_k": 0}
        generation = GenerationConfig(
            eos_token_id=-1,
            num_return_sequences=work.samples,
            **sampling if work.temperature else {},
        )
        with (
            torch.inference_mode(),
            self._model.continuous_batching_context_manager(
                generation, continuous_batching_config=ContinuousBatchingConfig(**settings)
            ) as manager,
        ):
            yield partial(self._run, manager, work)

    def _run(self, manager, work):
        for prompt in work.prompts:
            manager.add_request(prompt.ids, max_new_tokens=prompt.reply_length)
        results = islice(manager, len(work.prompts) * work.samples)
        return sum(len(result.generated_tokens) for result in results)
