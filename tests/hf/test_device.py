"""The backend as the engine uses it: from an event loop, by a model's name."""

import asyncio
import json
import shutil
import threading
from contextlib import asynccontextmanager

import pytest
import transformers
from safetensors.torch import load_file, save_file

from runband.backends.hf import runner
from runband.backends.hf.device import LocalBackend
from runband.backends.kinds import HfConfig
from runband.calls import Failure, Fault, Sampling
from runband.errors import InputError
from tests.hf.harness import request


@asynccontextmanager
async def local(folder):
    backend = LocalBackend(HfConfig(kind="hf", path=folder))
    try:
        yield backend
    finally:
        await backend.close()


async def failure_of(backend, model):
    with pytest.raises(Failure) as caught:
        await backend.complete(request("Hi", model))
    return caught.value


async def test_each_model_is_loaded_once_and_off_the_event_loop(models, harness, monkeypatch):
    models("gpt2")
    loads, load = [], runner.load

    def noted(source, entry):
        loads.append((source.name, threading.current_thread() is threading.main_thread()))
        return load(source, entry)

    monkeypatch.setattr(runner, "load", noted)
    requests = [request(f"{n}?", model) for n in range(6) for model in ("llama", "gpt2")]
    async with local(models.path) as backend:
        replies = await asyncio.gather(*map(backend.complete, requests))
        await backend.complete(requests[0])
    assert loads == [("llama", False), ("gpt2", False)]
    assert [r.text for r in replies[::2]] == [r.text for r in harness.run(*requests[::2])]
    assert replies[0].model_version.startswith("llama ")


async def test_closing_ends_open_calls_so_that_they_can_be_tried_again(models):
    models("llama")
    async with local(models.path) as backend:
        waiting = asyncio.create_task(failure_of(backend, "llama"))
        with runner.device_lock:  # the device's thread cannot answer meanwhile
            await asyncio.sleep(0)
            closing = asyncio.create_task(backend.close())
            assert (await waiting).fault is Fault.TRANSIENT
        await closing
        assert (await backend.complete(request("Hi", "llama"))).usage.output_tokens


def with_own_code(folder):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w').close()")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(config))


def lacking_a_weight(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["model.norm.weight"]
    save_file(weights, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (shutil.rmtree, "has no spoilt/config.json"),
        (with_own_code, "custom code"),
        (lacking_a_weight, "lack 1 of its weights"),
        (transformers.T5Config().save_pretrained, "encoder-decoder"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "header"),
    ],
)
async def test_a_model_that_cannot_load_says_why_and_spares_others(models, tmp_path, spoil, cause):
    shutil.copytree(models("llama"), tmp_path / "sound")
    spoil(shutil.copytree(models("llama"), tmp_path / "spoilt"))
    async with local(tmp_path) as backend:
        failure = await failure_of(backend, "spoilt")
        assert (await backend.complete(request("Hi", "sound"))).usage.output_tokens
    assert failure.fault is Fault.FATAL
    assert cause in failure.message
    assert not (tmp_path / "spoilt" / "ran").exists()


@pytest.mark.parametrize(
    ("sampling", "cause"),
    [
        (Sampling(output_schema={"type": "object"}), "output_schema"),
        (Sampling(params={"topk": 3}), "top_k"),
        (Sampling(params={"min_p": 2}), "min_p"),
        (Sampling(params={"chat_template_kwargs": {"chat_template": "x"}}), "cannot set"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused_before_any_call(sampling, cause):
    with pytest.raises(InputError, match=cause):
        LocalBackend(HfConfig(kind="hf")).check("any", sampling)
