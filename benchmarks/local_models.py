"""Times the local backend beside llama.cpp and the continuous batching in transformers.

python -m benchmarks.local_models GSM8K.jsonl [--threads 2] [--random 7b]

All engines get the same prompts, threads and warm-up, and write replies of the same lengths. The
first run on a CPU builds llama.cpp in the virtual environment, which takes minutes.
"""

import argparse
import json
import os
import statistics
import time
from itertools import product
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, Qwen2Config

from benchmarks.local_engines import Runband, Transformers
from benchmarks.local_llama_cpp import LlamaCpp
from benchmarks.local_workloads import SAMPLES, Workloads
from runband.backends.hf import memory
from runband.backends.hf.loading import load
from runband.backends.kinds import HfConfig

ENGINES = "runband", "llama.cpp", "transformers"
SHAPES = {  # as Qwen2.5's: width, inner width, layers, heads, heads of keys
    "0.5b": (896, 4864, 24, 14, 2),
    "7b": (3584, 18944, 28, 28, 4),
}
SWEEP = {
    "llama.cpp": {"unified": [False, True], "flash": [False, True], "cache": ["f32", "f16"]},
    "transformers": {"requests": [1, 2, 4, 8, 16, 48], "batch_tokens": [128, 256, 1024]},
}
FASTEST = {
    ("llama.cpp", "chains"): {"unified": False, "flash": True, "cache": "f16"},
    ("llama.cpp", "voting"): {"unified": False, "flash": False, "cache": "f16"},
    ("transformers", "chains"): {"requests": 16, "batch_tokens": 128},
    # On a CPU, each token of a batch is scored against the keys of all its requests.
    ("transformers", "voting"): {"requests": 1, "batch_tokens": 256},
}
"""The peers' best settings on an AMD EPYC with AVX2. On a GPU, transformers picks its own."""


def model_and_tokenizer(options):
    if not options.random:
        return load(options.model, HfConfig(kind="hf"))
    names = (
        "hidden_size intermediate_size num_hidden_layers num_attention_heads num_key_value_heads"
    )
    config = Qwen2Config(**dict(zip(names.split(), SHAPES[options.random], strict=True)))
    with torch.device("cuda"):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    return model, AutoTokenizer.from_pretrained(options.model)


def settings_to_try(engine, work, on_cpu, sweep):
    if not on_cpu:
        return [{}]
    if not sweep:
        return [FASTEST.get((engine.name, work.name), {})]
    grid = SWEEP.get(engine.name, {})
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def tokens_a_second(engine, work, warm_up, settings, by_cpu_time):
    memory.reclaim()
    with engine.ready(warm_up, **settings) as run:
        run()
    with engine.ready(work, **settings) as run:
        wall, cpu = time.perf_counter(), time.process_time()
        written = run()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    assert written == work.tokens, f"{engine.name} wrote {written} of {work.tokens} tokens"
    times = f"{wall:.1f} s, CPU {cpu:.1f} s, load {os.getloadavg()[0]:.1f}"
    print(f"  {engine.name}{f' {settings}' if settings else ''}: {times}", flush=True)
    return written / (cpu if by_cpu_time else wall)


def compare(engines, work, warm_up, on_cpu, options):
    """Print each engine's median speed at its best settings. The engines take turns."""
    print(f"{work.name}: {len(work.prompts) * work.samples} replies, {work.tokens:,} tokens")
    by_cpu_time = on_cpu and options.threads == 1  # which other programs do not stretch
    speeds = {engine.name: [] for engine in engines}
    for _, engine in product(range(options.repeats), engines):
        tries = settings_to_try(engine, work, on_cpu, options.sweep)
        best = max(tokens_a_second(engine, work, warm_up, each, by_cpu_time) for each in tries)
        speeds[engine.name].append(best)
    medians = {name: statistics.median(runs) for name, runs in speeds.items()}
    for name, speed in medians.items():
        ours = medians.get("runband") if name != "runband" else None
        ratio = f"; runband is {ours / speed:.2f} times as fast" if ours else ""
        print(f"{work.name}, {name}: {speed:,.0f} tokens a second{ratio}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="JSON lines with a question and a worked answer")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--random", choices=SHAPES, help="on CUDA; --model gives the tokenizer")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    parser.add_argument("--chains", type=int, default=48, help="0 skips that workload")
    parser.add_argument("--votes", type=int, default=4, help=f"of {SAMPLES} samples each; or 0")
    parser.add_argument("--tokens", type=int, default=128, help="in each reply")
    parser.add_argument("--uneven", action="store_true", help="end where the worked answers do")
    parser.add_argument("--sweep", action="store_true", help="try the peers' settings on a CPU")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()

    torch.set_num_threads(options.threads)
    rows = [json.loads(line) for line in options.data.read_text().splitlines()]
    model, tokenizer = model_and_tokenizer(options)
    workloads = Workloads(rows, tokenizer, options.tokens, options.uneven)
    on_cpu, engines = model.device.type == "cpu", []
    if "runband" in options.engines:
        engines.append(Runband(model, tokenizer))
    if "llama.cpp" in options.engines and on_cpu:
        engines.append(LlamaCpp(options.model, options.threads))
    if "transformers" in options.engines:
        # On a CPU, Runband changes its model in place.
        engines.append(Transformers(model_and_tokenizer(options)[0] if on_cpu else model))
    where = torch.cuda.get_device_name() if model.device.type == "cuda" else model.device.type
    print(f"{options.random or options.model}, {model.dtype}, {where}, {options.threads} threads")
    for work in (workloads.chains(options.chains), workloads.voting(options.votes)):
        if work.prompts:
            compare(engines, work, workloads.warm_up(), on_cpu, options)


if __name__ == "__main__":
    main()
