"""Batched matrix products, by whichever of torch's kernels is fastest for their shape."""

from functools import lru_cache

import torch
from torch import Tensor

MAX_THIN_ROWS = 8


def batched_matmul(left: Tensor, right: Tensor) -> Tensor:
    """Like `torch.bmm`, with the result in float32, as fused attention kernels keep scores."""
    if left.is_cuda and left.dtype != torch.float32:
        return torch.bmm(left, right, out_dtype=torch.float32)
    left, right = left.float(), right.float()
    (batch, rows, inner), columns = left.shape, right.shape[2]
    if left.is_cpu and rows <= MAX_THIN_ROWS:
        # A row of the product is a weighted sum of rows. On hundreds of thin matrices, this
        # is faster than `bmm`.
        return torch.nn.functional.embedding_bag(
            _own_rows(batch, rows, inner),
            right.view(-1, columns),
            mode="sum",
            per_sample_weights=left.view(-1, inner),
        ).view(batch, rows, columns)
    return torch.bmm(left, right)


@lru_cache(maxsize=16)
def _own_rows(batch: int, rows: int, inner: int) -> Tensor:
    numbers = torch.arange(batch * inner, dtype=torch.int32).view(batch, 1, inner)
    return numbers.expand(-1, rows, -1).reshape(-1, inner)
