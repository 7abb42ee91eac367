"""Bounds how many trials are under way, and so the memory that they take."""

import asyncio

MAX_OVERDRAFT = 2000
"""The most calls by which `admit_item` may exceed the bound."""


class TrialSemaphore:
    """A semaphore in which each trial weighs as much as the calls that it may have in flight."""

    def __init__(self, calls: int) -> None:
        self._free = calls
        # However wide a trial is, the next starts before its last slow reply has come.
        self._most_for_one = max(1, calls // 4)
        self._opened = asyncio.Event()
        self._waiting_item: int | None = None
        self._admitted_item: int | None = None

    async def wait_for_room(self, position: int) -> None:
        """Wait until a trial of that item may start. Only one task waits at a time."""
        try:
            while self._free <= 0 and position != self._admitted_item:
                self._waiting_item = position
                self._opened.clear()
                await self._opened.wait()
        finally:
            self._waiting_item = None

    @property
    def can_admit_item(self) -> bool:
        return self._waiting_item is not None and self._free > -MAX_OVERDRAFT

    def admit_item(self) -> None:
        """Let the next item's trials start, though there is no room."""
        if self.can_admit_item:
            self._admitted_item = self._waiting_item
            self._opened.set()

    def acquire(self, calls: int) -> None:
        self._free -= min(calls, self._most_for_one)

    def release(self, calls: int) -> None:
        self._free += min(calls, self._most_for_one)
        self._opened.set()
