"""Estimates what a search's next jobs will take of its budget."""

from collections.abc import Collection

from runband.intake.estimates import worst_case
from runband.models.plan import Plan
from runband.workflows.optimize.scoring import SearchScoring
from runband.workflows.series import Amount

HEADROOM = 1.25
"""Costs are estimated from the baseline's, and a proposal may make replies longer."""

_UNITS = "usd", "tokens", "calls"


class Costs:
    def __init__(
        self, plan: Plan, scoring: SearchScoring, used: Amount, embedding: Amount, train_items: int
    ) -> None:
        """`used` is what the original took on the training part, without its pairwise checks and
        without `embedding`, which a job takes once for all of its variants."""
        trials = train_items * len(scoring.training_seeds)
        held_out = (plan.items - train_items) * len(plan.seeds)
        own = {unit: size * (1 if unit == "calls" else HEADROOM) for unit, size in used.items()}
        self._round = {u: own[u] * scoring.needs_original + embedding[u] for u in own}
        compared = _pairwise_per_trial(plan, scoring.pairwise & scoring.deciding)
        # Each proposal takes a call to write, too.
        self._proposal = {u: own[u] + trials * compared[u] + (u == "calls") for u in own}
        compared, reserved = _pairwise_per_trial(plan, scoring.pairwise), _call_reserve(plan)
        once = worst_case(plan.embedding) if plan.embedding else dict.fromkeys(_UNITS, 0.0)
        self.final = {
            u: held_out * (2 * own[u] / trials + compared[u]) + reserved[u] + once[u] for u in own
        }
        """Of the comparison on the held-out items."""

    def of_round(self, proposals: int) -> Amount:
        return {u: size * proposals + self._round[u] for u, size in self._proposal.items()}


def _pairwise_per_trial(plan: Plan, names: Collection[str]) -> Amount:
    """The worst case, since none of these calls is made before there is a proposal."""
    worst = [
        worst_case(each) for each in plan.judges if each.key != "answer" and each.name in names
    ]
    trials = plan.items * len(plan.seeds)
    return {unit: sum(each[unit] for each in worst) / trials for unit in _UNITS}


def _call_reserve(plan: Plan) -> Amount:
    """The budget that a job needs beyond what it uses, since a call reserves its worst case."""
    parts = [
        _scaled(worst_case(each), 2 / each.calls) for each in (plan, *plan.judges) if each.calls
    ]
    return {u: max((each[u] for each in parts if u != "calls"), default=0) for u in _UNITS}


def _scaled(amount: Amount, factor: float) -> Amount:
    return {unit: size * factor for unit, size in amount.items()}
