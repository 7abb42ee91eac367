"""Lays out a model's weights and cache so that a CPU reads them faster."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

CACHE_LINE = 64
CHUNK = 96


def zeros(like: Tensor, *shape: int) -> Tensor:
    """Like `like.new_zeros`. On a CPU they come from NumPy, which asks Linux for huge pages."""
    if not like.is_cpu:
        return like.new_zeros(shape)
    size = math.prod(shape) * like.element_size()
    raw = torch.from_numpy(np.zeros(size + CACHE_LINE, np.uint8))
    return raw[-raw.data_ptr() % CACHE_LINE :][:size].view(like.dtype).view(shape)


class ChunkedLinear(nn.Linear):
    """Computes its outputs in chunks, as one batched product.

    With few rows of input, threads share whole chunks better than they share one product.
    """

    def forward(self, input: Tensor) -> Tensor:
        rows, chunks = input.reshape(-1, self.in_features), self.out_features // CHUNK
        weights = self.weight[: chunks * CHUNK].reshape(chunks, CHUNK, self.in_features)
        output = torch.bmm(rows.expand(chunks, -1, -1), weights.mT).transpose(0, 1).flatten(1)
        if self.out_features % CHUNK:
            output = torch.cat([output, rows @ self.weight[chunks * CHUNK :].T], dim=1)
        if self.bias is not None:
            output += self.bias
        return output.view(*input.shape[:-1], self.out_features)


def tune(model: Any) -> None:
    """Compute a float32 CPU model's linear layers in chunks, with its matrices on huge pages."""
    if (model.device.type, model.dtype) != ("cpu", torch.float32):
        return
    for layer in model.modules():
        if type(layer) is nn.Linear and layer.out_features >= 2 * CHUNK:
            layer.__class__ = ChunkedLinear  # in place, so that tied weights stay tied
    # In one allocation, as a matrix may be smaller than a huge page.
    matrices = [p for p in model.parameters() if p.ndim > 1 and p.dtype == torch.float32]
    sizes = [matrix.numel() for matrix in matrices]
    places = torch.split(zeros(matrices[0], sum(sizes)), sizes)
    for matrix, place in zip(matrices, places, strict=True):
        matrix.data = place.view_as(matrix).copy_(matrix.data)
