"""Tries each optimization on a model as it loads, and keeps those that leave its logits alone."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from runband.backends.hf import memory
from runband.backends.hf.paged import PagedBatch
from runband.backends.hf.plain import left_padded

log = logging.getLogger(__name__)


class Optimizations(NamedTuple):
    paged: bool
    cuda_graphs: bool
    """Whether the paged path may replay CUDA graphs."""
    padded: bool
    """Whether the plain path may batch prompts of different lengths."""
    max_batched_length: float
    """Past this many tokens, a sequence would change how its neighbours' positions are encoded."""


def select_optimizations(model: Any, ids: tuple[int, ...]) -> Optimizations:
    """Compare each optimization with `generate` on sample tokens."""
    prompts = [ids, ids[len(ids) // 2 :]]

    def last_logits(batch: list[tuple[int, ...]]) -> Tensor:
        inputs = left_padded(batch, model.device)
        output = model.generate(
            **inputs, max_new_tokens=1, output_logits=True, return_dict_in_generate=True
        )
        return output.logits[0]  # type: ignore[no-any-return]

    def paged(cuda_graphs: bool = False) -> Tensor:
        batch = PagedBatch(model, math.inf, cuda_graphs)
        rows = [batch.add(prompt[:-1]) for prompt in prompts]
        batch.step(rows, len(ids))
        for row in rows:
            row.token = ids[-1]
        return batch.step(rows, 0).logits

    def agrees(optimized: Callable[[], Tensor]) -> bool:
        try:
            error = (optimized().float() - expected).norm() / (expected - expected.mean()).norm()
        except Exception as failure:
            if memory.exhausted(failure):
                raise
            log.debug("%s fails with an optimization", model.name_or_path, exc_info=True)
            return False
        return bool(error < (1e-3 if model.dtype == torch.float32 else 0.1))

    expected = torch.cat([last_logits([prompt]) for prompt in prompts])
    with _no_library_warnings():  # such as that a model's attention cannot be replaced
        pages = _caches_only_keys_and_values(model) and agrees(paged)
    on_cuda = model.device.type == "cuda"
    return Optimizations(
        paged=pages,
        cuda_graphs=pages and on_cuda and agrees(lambda: paged(cuda_graphs=True)),
        padded=agrees(lambda: last_logits(prompts)),
        max_batched_length=max_batched_length(model.config.get_text_config(decoder=True)),
    )


@contextmanager
def _no_library_warnings() -> Iterator[None]:
    library = logging.getLogger("transformers")
    usual = library.level
    library.setLevel(logging.ERROR)
    try:
        yield
    finally:
        library.setLevel(usual)


def _caches_only_keys_and_values(model: Any) -> bool:
    try:
        layers = DynamicCache(config=model.config).layers
    except (KeyError, AttributeError):  # the model has a cache of its own kind
        return False
    return all(type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) for layer in layers)


def max_batched_length(config: Any) -> float:
    """Some rotary encodings are rescaled by the longest sequence in the batch."""
    rope = getattr(config, "rope_parameters", None) or {}
    kinds = [rope, *(inner for inner in rope.values() if isinstance(inner, dict))]
    rescaled = [kind for kind in kinds if kind.get("rope_type") == "longrope"]
    limits = [kind["original_max_position_embeddings"] for kind in rescaled]
    return float(min(limits, default=math.inf))
