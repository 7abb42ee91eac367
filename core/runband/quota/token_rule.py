"""Learns whether a provider charges a call's prompt plus its cap, or only the larger of them."""

from runband.calls import TokenCharge

MATCHES_NEEDED, MAX_MATCHES_NEEDED = 5, 5000


class TokenRule:
    """Assumes the sum, which is never too little, until replies show that it is the larger."""

    def __init__(self) -> None:
        self.is_larger = False
        self._known = False
        self._matches = 0
        self._needed = MATCHES_NEEDED

    def record_reply(self, charge: TokenCharge) -> None:
        if charge is TokenCharge.KNOWN_LARGER:
            self._known = True
        elif charge is TokenCharge.LARGER:
            self._matches += 1
        else:  # headers that can show less than any rule charges may match by chance
            self._matches = 0
        self.is_larger = self._known or self._matches >= self._needed

    def record_rate_limit(self) -> None:
        """Go back to the sum if the rule was learnt, and ask for more evidence next time."""
        if self.is_larger and not self._known:
            self.is_larger, self._matches = False, 0
            self._needed = min(MAX_MATCHES_NEEDED, 4 * self._needed)
