"""The key-value cache: each layer's keys and values, in pages."""

from typing import NamedTuple

from torch import Tensor

from runband.backends.hf import cpu
from runband.backends.hf.pages import PAGE_SIZE

CACHE_GROWTH = 1.25


class LayerCache(NamedTuple):
    """One layer's keys and values, each laid out as the right-hand side of its matrix product."""

    keys: Tensor
    """[pages, heads, width, PAGE_SIZE]"""
    values: Tensor
    """[pages, heads, PAGE_SIZE, width]"""


class KVCache:
    """Every layer's cache. It grows on demand, and raises `MemoryError` beyond `room` bytes."""

    def __init__(self, room: float) -> None:
        self._layers: dict[int, LayerCache] = {}
        self._room = room

    def layer(self, number: int, pages: int, key: Tensor, value: Tensor) -> LayerCache:
        if number not in self._layers:
            self._layers[number] = LayerCache(
                key.new_zeros(0, key.shape[1], key.shape[3], PAGE_SIZE),
                value.new_zeros(0, value.shape[1], PAGE_SIZE, value.shape[3]),
            )
        if len((layer := self._layers[number]).keys) < pages:
            self._layers[number] = LayerCache(
                *(self._grown(old, int(pages * CACHE_GROWTH)) for old in layer)
            )
        return self._layers[number]

    def _grown(self, old: Tensor, pages: int) -> Tensor:
        self._room -= (pages - len(old)) * old.shape[1:].numel() * old.element_size()
        if self._room < 0:
            raise MemoryError
        new = cpu.zeros(old, pages, *old.shape[1:])
        new[: len(old)] = old
        return new
