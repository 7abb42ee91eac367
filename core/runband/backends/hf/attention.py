"""Attention over the paged cache.

A step's tokens, of whatever sequences, go through the model as one unpadded row. Only attention
looks from one token to another, so only attention needs to know whose they are.
"""

import math
from dataclasses import dataclass, field

import torch
from torch import Tensor

from runband.backends.hf.blocks import AttentionBlock
from runband.backends.hf.cache import KVCache, LayerCache
from runband.backends.hf.forward import AttentionInputs, MaskRule
from runband.backends.hf.matmul import batched_matmul

LOG2_E = math.log2(math.e)
"""Scores are kept in base 2: on the CPU, `exp` of a masked one is thirty times slower."""


class BlockIndex:
    """A block's mask and indices into the cache, for each key head. Like layers share them."""

    def __init__(
        self, block: AttentionBlock, positions: Tensor, rule: MaskRule, heads: int, width: int
    ) -> None:
        each_head = torch.arange(heads, device=positions.device)[:, None]
        tokens, keys, first = block.tokens[:, :, None], block.positions[:, None], each_head[0]
        allowed = rule.allows(first, first, positions[tokens], keys) & (tokens >= 0) & (keys >= 0)
        self.mask = torch.where(allowed, 0.0, -torch.inf)[:, None, :, None]
        self.rows = (block.tokens.clamp(min=0)[:, None] * heads + each_head).flatten()
        self.batch = len(tokens) * heads
        self._pages = self._lines = block.pages
        if not isinstance(block.pages, slice):
            pages = block.pages[:, None] * heads + each_head
            each_line = torch.arange(width, device=positions.device)[:, None]
            self._pages = pages.flatten()
            self._lines = (pages[:, :, None] * width + each_line).flatten()

    def keys(self, layer: LayerCache) -> Tensor:
        if isinstance(self._lines, slice):
            return layer.keys[self._lines].flatten(0, 1)
        gathered = layer.keys.flatten(0, 2).index_select(0, self._lines)
        return gathered.view(self.batch, layer.keys.shape[2], -1)

    def values(self, layer: LayerCache) -> Tensor:
        if isinstance(self._pages, slice):
            return layer.values[self._pages].flatten(0, 1)
        gathered = layer.values.flatten(0, 1).index_select(0, self._pages)
        return gathered.view(self.batch, -1, layer.values.shape[3])


@dataclass
class AttentionStep:
    """What attention needs in one forward pass: the cache, and where each token belongs."""

    cache: KVCache
    page_count: int
    positions: Tensor
    pages: Tensor
    offsets: Tensor
    """With `pages`, where each token's key and value go."""
    blocks: list[AttentionBlock]
    layers_done: int = 0
    _reads: dict[tuple[MaskRule, int, int], list[BlockIndex]] = field(default_factory=dict)

    def write(self, key: Tensor, value: Tensor) -> LayerCache:
        """Store the next layer's new keys and values, and return that layer's cache."""
        layer = self.cache.layer(self.layers_done, self.page_count, key, value)
        layer.keys[self.pages, :, :, self.offsets] = key[0].transpose(0, 1)
        layer.values[self.pages, :, self.offsets] = value[0].transpose(0, 1)
        self.layers_done += 1
        return layer

    def reads(self, rule: MaskRule, heads: int, width: int) -> list[BlockIndex]:
        if (kind := (rule, heads, width)) not in self._reads:
            self._reads[kind] = [BlockIndex(block, self.positions, *kind) for block in self.blocks]
        return self._reads[kind]


def attend(step: AttentionStep, given: AttentionInputs) -> Tensor:
    """Compute one layer's attention, with one softmax over scores that lie in several blocks."""
    query, key, value, rule, scaling, softcap, sinks = given
    layer = step.write(key, value)
    (_, query_heads, tokens, width), heads = query.shape, key.shape[1]
    sharing = query_heads // heads
    queries = query[0].transpose(0, 1).reshape(tokens * heads, sharing, width)
    scaling = width**-0.5 if scaling is None else scaling
    reads = step.reads(rule, heads, width)

    # A sink is a score with no value, which takes its share of the softmax.
    sinks = None if sinks is None else (sinks.float() * LOG2_E).repeat(tokens).view(-1, sharing)
    peak = queries.new_full(queries.shape[:2], -torch.inf, dtype=torch.float32)
    peak = peak if sinks is None else sinks.clone()
    blocks = []
    for read in reads:
        groups, _, readers, _, length = read.mask.shape
        asking = queries.index_select(0, read.rows).view(read.batch, -1, width)
        scores = batched_matmul(asking, read.keys(layer)).view(
            groups, heads, readers, sharing, length
        )
        if softcap:
            scores.mul_(scaling / softcap).tanh_()
        torch.add(read.mask, scores, alpha=(softcap or scaling) * LOG2_E, out=scores)
        blocks.append(scores := scores.flatten(0, 2))
        peak.scatter_reduce_(0, read.rows[:, None].expand(-1, sharing), scores.amax(-1), "amax")

    total = torch.zeros_like(peak) if sinks is None else (sinks - peak).exp2()
    output = peak.new_zeros(*peak.shape, value.shape[3])
    for read, scores in zip(reads, blocks, strict=True):
        weights = scores.sub_(peak.index_select(0, read.rows)[..., None]).exp2_()
        total.index_add_(0, read.rows, weights.sum(-1))
        weights = weights.to(value.dtype).view(read.batch, -1, weights.shape[2])
        mixed = batched_matmul(weights, read.values(layer))
        output.index_add_(0, read.rows, mixed.view(-1, *output.shape[1:]))
    return output.div_(total[..., None]).to(query.dtype).view(1, tokens, query_heads, -1)
