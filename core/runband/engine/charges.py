"""Adds up what this run of a job is charged, attempt by attempt, for the recorder to write."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

from runband.report.charges import Account
from runband.store.budgets import Amount
from runband.store.charges import ChargeRows

MAX_USD = 1e100
"""Keeps a total finite, whatever usage a backend reports."""


@dataclass(slots=True, eq=False)
class ChargeTally:
    """One bill's totals. An attempt counts at its worst case for as long as it is in flight."""

    on_change: Callable[["ChargeTally"], None]
    spent_usd: float = 0.0
    unconfirmed_usd: float = 0.0
    in_flight_usd: float = 0.0
    in_flight: int = 0
    tokens: float = 0.0
    calls: float = 0.0
    unpriced: bool = False

    def open(self, worst: Amount, priced: bool) -> None:
        self.in_flight += 1
        self.in_flight_usd += worst["usd"]
        self.tokens += worst["tokens"]
        self.calls += 1
        self.unpriced |= not priced
        self.on_change(self)

    def close(self, worst: Amount, used: Amount | None) -> None:
        """End an attempt. With no `used`, it may have been billed, and keeps its worst case."""
        self.in_flight -= 1
        self.in_flight_usd = self.in_flight_usd - worst["usd"] if self.in_flight else 0.0
        if used is None:
            self.unconfirmed_usd += worst["usd"]
        else:
            self.spent_usd += used["usd"]
            self.tokens += used["tokens"] - worst["tokens"]
            self.calls += used["calls"] - 1
        self.on_change(self)


class Charges:
    def __init__(
        self,
        job: int,
        budget_version: int,
        earlier: ChargeRows,
        on_change: Callable[[], None],
    ) -> None:
        """`earlier` are rows to store along with the first of its own."""
        self._job, self._budget_version, self._on_change = job, budget_version, on_change
        self._writer = 1 + secrets.randbits(62)
        self._earlier = list(earlier)
        self._tallies: dict[Account, ChargeTally] = {}
        self._changed: set[ChargeTally] = set()

    def tally(self, account: Account) -> ChargeTally:
        if (tally := self._tallies.get(account)) is None:
            tally = self._tallies[account] = ChargeTally(self._note)
        return tally

    def take(self) -> ChargeRows:
        """The rows that have changed since they were last taken."""
        rows, self._earlier = self._earlier, []
        for account, each in self._tallies.items():
            if each in self._changed:
                usd = min(each.spent_usd, MAX_USD), each.unconfirmed_usd + each.in_flight_usd
                totals = *usd, each.tokens, each.calls, each.unpriced
                rows.append((self._job, self._writer, *account, self._budget_version, *totals))
        self._changed = set()
        return rows

    def _note(self, tally: ChargeTally) -> None:
        if not self._changed:
            self._on_change()
        self._changed.add(tally)
