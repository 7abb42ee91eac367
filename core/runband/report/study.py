"""What a report is computed from, with no database in it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from runband.spec.definition import Rounds
from runband.spec.outline import Scoring
from runband.trials import Outcome, Rule, Spend, Trial

if TYPE_CHECKING:  # the store imports this, and most commands need no NumPy
    from runband.stats.scores import Floats, Ints

OUTCOME_CODES = {outcome: code for code, outcome in enumerate(Outcome)}
RULE_CODES = {rule: code for code, rule in enumerate([*Rule, None])}

ALL_VARIANTS = -1
"""Stands for the variant of a call that serves them all, as an embedding does."""


class VariantInfo(NamedTuple):
    """A variant, as far as a report knows it."""

    name: str
    strategy: str
    model: str
    baseline: str | None
    """The variant that it is compared with, if any."""
    simulated: bool = False
    many_calls: bool = False
    plain_vote: bool = False
    only_flags: bool = False
    """Whether a doubtful trial is flagged, and not handed to another strategy."""
    probes: Sequence[str] = ()
    drawn: bool = False
    repeatable_draw: str | None = None


class ItemFacts(NamedTuple):
    id: str
    cluster: int
    """Equal for items that are not independent evidence."""
    fingerprint: int
    """Changes when the item's input or target does."""
    slices: dict[str, str]


class TrialBlock(NamedTuple):
    """All the finished trials of some items, in order of position, variant and run."""

    positions: "Ints"
    variants: "Ints"
    runs: "Ints"
    outcomes: "Ints"
    rules: "Ints"
    amounts: "Floats"
    """The fields of `Spend`, with NaN for what is not known."""
    measures: Mapping[str, "Floats"] = {}
    """Those fields of `Measures` that apply to the job, with NaN for None."""
    scores: Mapping[str, "Floats"] = {}
    """The checks', by their `score_names`."""
    judges: "Floats | None" = None
    """As `amounts`, for the checks' judges."""


class Label(NamedTuple):
    """A person's score for a trial."""

    metric: str
    position: int
    variant: int
    run: int
    score: float | None
    """From 0 to 1; None if they skipped it."""


@dataclass(frozen=True)
class Study:
    id: str
    name: str
    status: str
    reason: str | None
    item_count: int
    seeds: Sequence[int]
    created_at: datetime
    finished_at: datetime | None
    arms: Sequence[VariantInfo]
    alpha: float
    margin: float
    errors_are_wrong: bool
    warnings: Sequence[str]
    """What loading the dataset had to say."""
    items: Iterable[ItemFacts]
    """In order of position. It can be read once."""
    trials: Iterable[TrialBlock]
    """In order of position. It can be read once."""
    detailed: Iterable[Trial]
    """Those of the trials that have a detail, in the same order. It can be read once."""
    unfinished: Iterable[tuple[int, int, Spend]] = ()
    """Variant, run and what was paid for trials that have not finished."""
    prepared: Iterable[tuple[int, int, Spend]] = ()
    """Variant, run and what was paid once for the whole run. Embedding is under `ALL_VARIANTS`."""
    unfinished_probes: Iterable[tuple[int, str, Spend]] = ()
    """Variant, probe and what it paid in trials that have not finished."""
    pool_digests: Iterable[bytes] = ()
    """One for each pool of examples. It can be read once."""
    specimens: Iterable[tuple[str, str]] = ()
    """At most one reply, with its target. It can be read once."""
    reason_code: str | None = None
    reason_field: str | None = None
    rounds: Rounds | None = None
    """With `stop_early`."""
    prefix: int | None = None
    """With `stop_early`: how many leading items are finished in whole clusters; None if all."""
    scoring: Scoring = field(default_factory=Scoring)
    unseeded: Iterable[int] = ()
    """Variants whose backend took no seed in trials that `detailed` leaves out. Read once."""
    labels: Iterable[Label] = ()
    """It can be read once."""

    @property
    def variant_indexes(self) -> dict[str, int]:
        return {info.name: index for index, info in enumerate(self.arms)}

    @property
    def stopped_early(self) -> bool:
        return self.status == "succeeded" and self.prefix is not None


class TaskStudy(NamedTuple):
    name: str
    weight: float
    """Above 0. Only the ratios between a suite's weights matter."""
    study: Study


@dataclass(frozen=True)
class SuiteStudy:
    """A job of several tasks, which have the same variants, seeds, `alpha` and `margin`."""

    id: str
    name: str
    status: str
    reason: str | None
    created_at: datetime
    finished_at: datetime | None
    tasks: Sequence[TaskStudy]
    reason_code: str | None = None
    reason_field: str | None = None
    warnings: Sequence[str] = ()
    """Those that are about no one task."""
