"""Keeps fewer calls in flight on a server that has no room for them all at once."""

REPLIES_TO_GROW, MAX_REPLIES_TO_GROW = 4, 256


class Window:
    """The most calls that may be in flight. A slower rate would not help: slow calls pile up."""

    def __init__(self, most: int) -> None:
        self.size = self._most = most
        self._sent_at_cut = 0
        self._replies = 0
        self._needed = REPLIES_TO_GROW
        self._has_grown = False

    def record_reply(self) -> None:
        if self.size < self._most:
            self._replies += 1
            if self._replies >= self._needed * self.size:
                self.size, self._replies, self._has_grown = self.size + 1, 0, True

    def record_crowding(self, serial: int, sent: int) -> bool:
        """Shrink, after a call found no room. False if the window is as small as it can be."""
        if serial < self._sent_at_cut:
            return True  # it was sent with the old size
        if self.size == 1:
            return False
        if self._has_grown:  # one too many: step back, and try that again later than last time
            self.size -= 1
            self._needed = min(MAX_REPLIES_TO_GROW, 2 * self._needed)
        else:
            self.size = max(1, self.size // 4)
        self._sent_at_cut, self._replies, self._has_grown = sent, 0, False
        return True
