"""Builds llama.cpp for this machine, and runs a workload through its C API.

That is llama.cpp with no server in the way. Every reply has a slot of its own, and the prefix that
all prompts share, like each vote's prompt, is computed once.
"""

import logging
import math
import os
import subprocess
import sys
import tarfile
from contextlib import closing, contextmanager
from pathlib import Path

from huggingface_hub import snapshot_download

from runband.backends.scoring import shared_length

VERSION = "0.3.38"
"""Of llama-cpp-python, whose source holds llama.cpp, its converter, and bindings to its C API."""
PEERS = Path(sys.prefix) / "peers"
SOURCE = PEERS / f"llama_cpp_python-{VERSION}"
LLAMA_CPP, BUILD, PACKAGES = SOURCE / "vendor/llama.cpp", SOURCE / "build", SOURCE / "packages"


def _run(*command, **options):
    subprocess.run([str(part) for part in command], check=True, **options)


def build():
    """Fetch and compile whatever is missing. It needs CMake and a C++ compiler."""
    pip = sys.executable, "-m", "pip", "--quiet"
    if not SOURCE.exists():
        sdist = "--no-binary", "llama-cpp-python", f"llama-cpp-python=={VERSION}"
        _run(*pip, "download", "--no-deps", "--dest", PEERS, *sdist)
        with tarfile.open(f"{SOURCE}.tar.gz") as archive:
            archive.extractall(PEERS, filter="data")
    if not PACKAGES.exists():  # what the bindings and the converter import
        _run(*pip, "install", "--no-deps", "--target", PACKAGES, "diskcache", "sentencepiece")
    if not any(BUILD.glob("bin/libllama.*")):
        unwanted = (f"-DLLAMA_BUILD_{part}=OFF" for part in ("COMMON", "APP"))
        wanted = "-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=ON", "-DBUILD_SHARED_LIBS=ON"
        _run("cmake", "-S", LLAMA_CPP, "-B", BUILD, *wanted, *unwanted)
        _run("cmake", "--build", BUILD, "--target", "llama", "--parallel", os.cpu_count())


def converted(name):
    """The path of a model, from the hub or a folder, as a float32 GGUF file."""
    gguf = SOURCE / f"{name.replace('/', '--')}.gguf"
    if not gguf.exists():
        files = ["*.json", "*.safetensors", "tokenizer.model"]
        folder = name if Path(name).is_dir() else snapshot_download(name, allow_patterns=files)
        partial = gguf.with_suffix(".partial")
        convert = LLAMA_CPP / "convert_hf_to_gguf.py", folder, "--outtype=f32", "--outfile", partial
        _run(sys.executable, *convert, env=os.environ | {"PYTHONPATH": str(PACKAGES)})
        partial.rename(gguf)
    return gguf


def _bindings():
    os.environ["LLAMA_CPP_LIB_PATH"] = str(BUILD / "bin")
    sys.path += [str(SOURCE), str(PACKAGES)]
    import llama_cpp

    logging.getLogger("llama-cpp-python").setLevel(logging.ERROR)
    llama_cpp.llama_backend_init()
    return llama_cpp


class LlamaCpp:
    name = "llama.cpp"

    def __init__(self, model, threads):
        build()
        self._api = api = _bindings()
        path, defaults = bytes(converted(model)), api.llama_model_default_params()
        self._model, self._threads = api.llama_model_load_from_file(path, defaults), threads

    @contextmanager
    def ready(self, work, unified, flash, cache):
        """With `unified`, all slots use one cache, which holds a shared prefix only once.

        `flash` turns on flash attention, and `cache` is the type of the keys and values.
        """
        api, slots = self._api, len(work.prompts) * work.samples
        longest = max(len(prompt.ids) + prompt.reply_length for prompt in work.prompts)
        params = api.llama_context_default_params()
        params.n_seq_max, params.kv_unified = slots, unified
        params.n_ctx = slots * math.ceil(longest / 256) * 256
        params.n_batch = len(work.prompts) * longest
        params.n_threads = params.n_threads_batch = self._threads
        params.flash_attn_type = int(flash)
        params.type_k = params.type_v = getattr(api, f"GGML_TYPE_{cache.upper()}")
        with closing(Context(api, self._model, params, work.temperature)) as context:
            yield lambda: sum(map(len, generate(context, work)))


class Context:
    """A llama.cpp context, with its batch and its sampler."""

    def __init__(self, api, model, params, temperature):
        self._api, self._context = api, api.llama_init_from_model(model, params)
        self._batch = api.llama_batch_init(params.n_batch, 0, 1)
        self._sampler = api.llama_sampler_chain_init(api.llama_sampler_chain_default_params())
        if temperature:
            api.llama_sampler_chain_add(self._sampler, api.llama_sampler_init_temp(temperature))
            api.llama_sampler_chain_add(self._sampler, api.llama_sampler_init_dist(0))
        else:
            api.llama_sampler_chain_add(self._sampler, api.llama_sampler_init_greedy())

    def decode(self, pieces):
        """Compute each slot's tokens, from a position on. Returns the index of its logits."""
        batch, at, logits = self._batch, 0, {}
        for slot, (start, tokens) in pieces.items():
            for position, token in enumerate(tokens, start):
                batch.token[at], batch.pos[at], batch.logits[at] = token, position, False
                batch.n_seq_id[at], batch.seq_id[at][0] = 1, slot
                at += 1
            logits[slot], batch.logits[at - 1] = at - 1, True
        batch.n_tokens = at
        if at and (status := self._api.llama_decode(self._context, batch)):
            raise RuntimeError(f"llama_decode returned {status}")
        return logits

    def copy(self, source, slot):
        memory = self._api.llama_get_memory(self._context)
        self._api.llama_memory_seq_cp(memory, source, slot, -1, -1)

    def sample(self, logits):
        return self._api.llama_sampler_sample(self._sampler, self._context, logits)

    def close(self):
        self._api.llama_sampler_free(self._sampler)
        self._api.llama_batch_free(self._batch)
        self._api.llama_free(self._context)


def generate(context, work):
    """Each reply's tokens."""
    # llama.cpp batches only neighbouring slots, so those that run longest lie together.
    prompts = sorted(work.prompts, key=lambda prompt: (prompt.reply_length, len(prompt.ids)))
    start = shared_length([prompt.ids[:-1] for prompt in prompts])
    context.decode({0: (0, prompts[0].ids[:start])})
    for slot in range(1, len(prompts)):
        context.copy(0, slot)
    logits = context.decode({slot: (start, each.ids[start:]) for slot, each in enumerate(prompts)})

    slots = prompts * work.samples
    for slot in range(len(prompts), len(slots)):
        context.copy(first := slot % len(prompts), slot)
        logits[slot] = logits[first]

    replies = [[] for _ in slots]
    while logits:
        for slot, index in logits.items():
            replies[slot].append(context.sample(index))
        logits = context.decode(
            {
                slot: (len(prompt.ids) + len(reply) - 1, reply[-1:])
                for slot, (prompt, reply) in enumerate(zip(slots, replies, strict=True))
                if len(reply) < prompt.reply_length
            }
        )
    return replies
