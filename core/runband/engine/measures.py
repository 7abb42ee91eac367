"""Works out a finished trial's numbers besides its outcome: its time, classes and fields."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from runband.backends.prices import BATCH
from runband.spec.job import Experiment
from runband.spec.outline import scoring_of
from runband.store.journal import SECONDS_DIGITS, CallResult
from runband.trials import Detail, Measures, Outcome


class Measurer:
    """Measures the trials of one job."""

    def __init__(self, experiment: Experiment, simulated: Iterable[str]) -> None:
        scoring = scoring_of(experiment)
        self._classes = {name: index for index, name in enumerate(scoring.classes)}
        self._has_fields = scoring.answer == "json"
        # A recording's time is not known, and the simulator's says nothing.
        self._fixed_seconds: dict[int, float | None] = {}
        for index, models in enumerate(map(experiment.models, experiment.variants)):
            if any(model.startswith("replay/") for model in models):
                self._fixed_seconds[index] = None
            elif set(models) <= set(simulated):
                self._fixed_seconds[index] = 0.0

    def seconds(self, variant: int, calls: dict[str, CallResult]) -> float | None:
        """A trial's time in its calls, which are given by place. A batched call's is unknown."""
        if variant in self._fixed_seconds:
            return self._fixed_seconds[variant]
        for call in calls.values():
            if call.usage and call.usage.service_tier == BATCH:
                return None
        # Rounded as the journal has them, so that a resumed trial gets the same.
        if len(calls) == 1:
            (call,) = calls.values()
            return round(call.seconds, SECONDS_DIGITS)
        timed = [(at.split("."), round(call.seconds, SECONDS_DIGITS)) for at, call in calls.items()]
        return round(_longest_path(timed, 0), SECONDS_DIGITS)

    def measure(
        self, seconds: float | None, outcome: Outcome, answer: str | None, target: Any, of: Detail
    ) -> Measures:
        if self._classes:
            given = None if outcome is Outcome.ERROR else self._classes.get(answer or "")
            # Of several right labels, the one that was given counts as the target.
            wanted = given if outcome is Outcome.CORRECT else self._classes.get(target[0])
            return Measures(seconds, wanted, given)
        if self._has_fields and outcome is not Outcome.ERROR:
            fields = of.get("fields")
            return Measures(
                seconds, fields_right=sum(fields.values()) / len(fields) if fields else 0
            )
        return Measures(seconds)


def _longest_path(timed: list[tuple[list[str], float]], depth: int) -> float:
    """The numbers of a place are in turn steps, which follow each other, and parallel branches."""
    parts: defaultdict[str, list[tuple[list[str], float]]] = defaultdict(list)
    here = 0.0
    for steps, seconds in timed:
        if len(steps) > depth:
            parts[steps[depth]].append((steps, seconds))
        else:
            here += seconds
    times = sorted(_longest_path(part, depth + 1) for part in parts.values())
    return here + sum(times[-1:] if depth % 2 else times)
