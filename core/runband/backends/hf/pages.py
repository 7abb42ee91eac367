"""Allocates the pages of the key-value cache. Prompts that start alike share pages."""

import heapq
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from runband.backends.scoring import shared_length

PAGE_SIZE = 64
"""Tokens in a page. Smaller pages waste less room, and larger ones multiply faster."""

MIN_SHARED = 16
"""The fewest tokens that get a page of their own so that prompts can share them."""


class PageContent(NamedTuple):
    ids: tuple[int, ...]
    ends_prompt: bool


@dataclass(eq=False, slots=True)
class CachePage:
    """Up to `PAGE_SIZE` consecutive tokens, whose keys and values are at `index` in the cache."""

    index: int
    start: int
    """The position of its first token."""
    content: PageContent | None = None
    """None for a page of one sequence's own reply."""
    before: "CachePage | None" = None
    """The page that it follows in a prompt."""
    length: int = 0
    """How many of its tokens are computed, or are in the step under way."""
    references: int = 0
    logits: Tensor | None = None
    """On a prompt's last page, the logits of the next token, kept for a vote's other samples."""


class PageAllocator:
    def __init__(self) -> None:
        self._after: dict[CachePage | None, dict[PageContent, CachePage]] = defaultdict(dict)
        """The prompts' pages as a tree, whose root is None."""
        self._free: list[int] = []
        self.count = 0

    def for_prompt(self, ids: tuple[int, ...]) -> list[CachePage]:
        pages: list[CachePage] = []
        start = 0
        while start < len(ids):
            before = pages[-1] if pages else None
            known = self._after[before]
            content = _next_content(ids, start, known)
            if content not in known:
                known[content] = CachePage(self._lowest_free(), start, content, before)
            pages.append(known[content])
            pages[-1].references += 1
            start += len(content.ids)
        return pages

    def for_reply(self, start: int) -> CachePage:
        return CachePage(self._lowest_free(), start, references=1)

    def release(self, pages: list[CachePage]) -> None:
        for page in reversed(pages):
            page.references -= 1
            if not page.references:
                heapq.heappush(self._free, page.index)
                if page.content:
                    del self._after[page.before][page.content]
                    self._after.pop(page, None)

    def _lowest_free(self) -> int:
        """The lowest free index. Pages that lie together can be read without gathering them."""
        if self._free:
            return heapq.heappop(self._free)
        self.count += 1
        return self.count - 1


def _next_content(
    ids: tuple[int, ...], start: int, known: dict[PageContent, CachePage]
) -> PageContent:
    """What a prompt's page at `start` holds, given the pages that others have at that place.

    A page ends early where the prompt parts from another, so that later prompts share all that
    those two have in common, such as the end of their examples.
    """
    whole = PageContent(ids[start : start + PAGE_SIZE], start + PAGE_SIZE >= len(ids))
    if whole in known:
        return whole
    head = whole.ids[:-1]  # the prompt's last token must lie on a page that ends it
    for length in range(len(head), MIN_SHARED - 1, -1):
        if (part := PageContent(head[:length], False)) in known:
            return part
    alike = (other.ids for other in known if other.ids[:MIN_SHARED] == head[:MIN_SHARED])
    shared = max((shared_length([head, other]) for other in alike), default=0)
    return PageContent(head[:shared], False) if shared >= MIN_SHARED else whole
