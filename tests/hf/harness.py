"""Drives a model step by step with no thread, so that a test can look between the steps."""

import os
from concurrent.futures import Future

import pytest
import torch
from huggingface_hub import snapshot_download

from runband.backends.hf.device import PendingCall
from runband.backends.hf.loading import load
from runband.backends.hf.paged import PagedBatch
from runband.backends.hf.runner import ModelRunner
from runband.backends.kinds import HfConfig
from runband.calls import Request, Sampling
from runband.items import Item, Problem

PREFIX = "Two and two make four. Three and three make six. " * 3


def user(text, **more):
    return {"role": "user", "content": text, **more}


def request(prompt, model="", *, seed=1, logprobs=True, first_token=None, max_tokens=12, **more):
    messages = [user(prompt)] if isinstance(prompt, str) else prompt
    sampling, item = Sampling(max_tokens, **more), Item("1", Problem(""), None)
    return Request(
        model, messages, sampling, seed, item, logprobs=logprobs, first_token=first_token
    )


def download(name, files):
    """Fetch a real model, or skip the test. In CI, it fails instead."""
    try:
        snapshot_download(name, allow_patterns=files)
    except OSError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}: {error}")


def loaded(source, dtype="float32"):
    return load(source, HfConfig(kind="hf", dtype=dtype))


class Harness:
    def __init__(self, source, batch=8, dtype="float32", graphs=False):
        self.model, self.processor = loaded(source, dtype)
        self.runner = ModelRunner(self.model, self.processor, batch)
        if not graphs:  # a replayed step calls no hooks
            self.runner._batch = PagedBatch(self.model, self.runner._room)
        self.steps = []
        """How many tokens each pass through the model computed."""
        self.model.get_input_embeddings().register_forward_pre_hook(
            lambda _, given: self.steps.append(given[0].numel())
        )

    def submit(self, request):
        call = PendingCall(request, Future())
        self.runner.accept(call)
        return call.future

    def advance(self):
        self.runner.advance(lambda: False)

    def finish(self):
        while self.runner.busy:
            self.advance()

    def run(self, *requests):
        futures = [self.submit(request) for request in requests]
        self.finish()
        return [future.result(0) for future in futures]

    def ask(self, prompt, **settings):
        return self.run(request(prompt, **settings))[0]


class Reference:
    """The same model as the library runs it, one call at a time."""

    def __init__(self, source, dtype="float32"):
        self.model, self.tokenizer = loaded(source, dtype)

    def generate(self, request, **settings):
        """The new tokens, and the log-probabilities that each was picked from."""
        inputs = self.tokenizer.apply_chat_template(
            request.messages, add_generation_prompt=True, return_tensors="pt"
        ).to(self.model.device)
        output = self.model.generate(
            **inputs,
            max_new_tokens=request.sampling.max_tokens,
            output_logits=True,
            return_dict_in_generate=True,
            **settings,
        )
        written = output.sequences[0, inputs["input_ids"].shape[1] :].tolist()
        return written, torch.cat(output.logits).log_softmax(-1).cpu()

    def agree(self, request, reply, **settings):
        written, logprobs = self.generate(request, **settings)
        assert reply.text == self.tokenizer.decode(written, skip_special_tokens=True)
        assert reply.usage.output_tokens == len(written)
        assert reply.cut_off == (written[-1] != self.tokenizer.eos_token_id)
        assert len(reply.tokens) == len(written) - (not reply.cut_off)
        assert "".join(token.text for token in reply.tokens) == reply.text
        for token, number, row in zip(reply.tokens, written, logprobs, strict=False):
            assert abs(token.logprob - row[number]) < 1e-3
            row[number] = -torch.inf
            assert abs(token.runner_up - row.max()) < 1e-3
