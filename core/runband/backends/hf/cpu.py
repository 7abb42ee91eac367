"""Lays out a model's weights and cache so that a CPU reads them faster."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

CACHE_LINE = 64
VOCABULARY_CHUNK = 1024


def zeros(like: Tensor, *shape: int) -> Tensor:
    """Like `like.new_zeros`. On a CPU they come from NumPy, which asks Linux for huge pages."""
    if not like.is_cpu:
        return like.new_zeros(shape)
    size = math.prod(shape) * like.element_size()
    raw = torch.from_numpy(np.zeros(size + CACHE_LINE, np.uint8))
    return raw[-raw.data_ptr() % CACHE_LINE :][:size].view(like.dtype).view(shape)


class ChunkedLinear(nn.Linear):
    """Computes a wide layer's outputs in chunks, whose weights stay in the processor's cache."""

    def forward(self, input: Tensor) -> Tensor:
        output = input.new_empty(*input.shape[:-1], self.out_features)
        for start in range(0, self.out_features, VOCABULARY_CHUNK):
            chunk = slice(start, start + VOCABULARY_CHUNK)
            bias = None if self.bias is None else self.bias[chunk]
            output[..., chunk] = nn.functional.linear(input, self.weight[chunk], bias)
        return output


def tune(model: Any) -> None:
    """Move a float32 CPU model's matrices to huge pages, and compute its logits in chunks."""
    if (model.device.type, model.dtype) != ("cpu", torch.float32):
        return
    if type(head := model.get_output_embeddings()) is nn.Linear:
        head.__class__ = ChunkedLinear  # in place, so that tied weights stay tied
    # In one allocation, as a matrix may be smaller than a huge page.
    matrices = [p for p in model.parameters() if p.ndim > 1 and p.dtype == torch.float32]
    sizes = [matrix.numel() for matrix in matrices]
    places = torch.split(zeros(matrices[0], sum(sizes)), sizes)
    for matrix, place in zip(matrices, places, strict=True):
        matrix.data = place.view_as(matrix).copy_(matrix.data)
