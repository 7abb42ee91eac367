"""Groups one step's attention into a few rectangular blocks, each a batched matrix product.

A page with one reader, as in a reply, is read where it lies. Pages with the same readers, as in a
few-shot prefix or a vote's prompt, are gathered and read once for all of them.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from runband.backends.hf.pages import PAGE_SIZE, CachePage

Readers = dict[CachePage, list[int]]
"""For each page, the step's tokens that attend to it."""


class AttentionBlock(NamedTuple):
    """N groups, in each of which Q tokens attend to P pages. Padding is marked -1."""

    tokens: Tensor
    """[N, Q], as places in the step."""
    positions: Tensor
    """[N, P × PAGE_SIZE], of the keys."""
    pages: Tensor | slice
    """[N, P], or N pages that lie together, one to a group."""


def arrange(readers: Readers, device: torch.device) -> list[AttentionBlock]:
    lone = [page for page, tokens in readers.items() if len(tokens) == 1]
    first = min((page.index for page in lone), default=0)
    extent = max((page.index + 1 - first for page in lone), default=0)
    blocks = []
    # A gathered page is moved about three times, so reading a few unwanted ones is cheaper.
    if in_place := 0 < extent <= 3 * len(lone):
        groups: list[tuple[list[int], list[CachePage]]] = [([], [])] * extent
        for page in lone:
            groups[page.index - first] = readers[page], [page]
        blocks.append(_block(groups, device)._replace(pages=slice(first, first + extent)))

    together = defaultdict(list)
    for page, tokens in readers.items():
        if len(tokens) > 1 or not in_place:
            together[tuple(tokens)].append(page)
    # Groups of about one size are padded to one shape. A GPU minds padding less than more blocks.
    doublings = 1 if device.type == "cpu" else 4
    similar = defaultdict(list)
    for shared_by, pages in together.items():
        shape = ((len(side) - 1).bit_length() // doublings for side in (shared_by, pages))
        similar[tuple(shape)].append((list(shared_by), pages))
    return blocks + [_block(groups, device) for groups in similar.values()]


def _block(groups: list[tuple[list[int], list[CachePage]]], device: torch.device) -> AttentionBlock:
    max_tokens, max_pages = (max(map(len, side)) for side in zip(*groups, strict=True))
    tokens = np.array([some + [-1] * (max_tokens - len(some)) for some, _ in groups])
    table = np.array(
        [
            [(page.index, page.start, page.length) for page in pages]
            + [(0, 0, 0)] * (max_pages - len(pages))
            for _, pages in groups
        ]
    )
    offsets = np.arange(PAGE_SIZE)
    positions = np.where(offsets < table[..., 2:], table[..., 1:2] + offsets, -1)
    arrays = tokens, positions.reshape(len(groups), -1), table[..., 0]
    return AttentionBlock(*(torch.from_numpy(array).to(device) for array in arrays))
