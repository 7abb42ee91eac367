"""Measures judges: against people's labels, and across the two orders of a pair of replies."""

from collections.abc import Iterator, Sequence

import numpy as np

from runband.checks.judge import TIE
from runband.models.metrics import (
    CorrectedDifference,
    CorrectedValue,
    HumanAgreement,
    MetricComparison,
)
from runband.models.report import Comparison, VariantReport
from runband.report.metric_scores import is_pairwise, scores_on
from runband.report.trial_table import TrialTable
from runband.stats.agreement import agreement, looks_unrepresentative
from runband.stats.corrected import Corrected, Difference, corrected, corrected_difference
from runband.stats.scores import Floats, Ints
from runband.stats.significance import holm
from runband.trials import orders_of


class LabelledMetrics:
    """The metrics and variants that people have labelled."""

    def __init__(self, table: TrialTable, clusters: Ints) -> None:
        self._table = table
        self._corrected: dict[tuple[str, str], Corrected] = {}
        self._reports: dict[tuple[str, str], HumanAgreement] = {}
        self.unrepresentative: list[tuple[str, str]] = []
        """The variants and metrics whose labelled trials do not look like a random sample."""
        for key, judged, labels in self._sides():
            agreed, estimate = agreement(judged, labels), corrected(judged, labels, clusters)
            if agreed and estimate:
                value = CorrectedValue(value=estimate.value, interval=(estimate.low, estimate.high))
                self._corrected[key] = estimate
                self._reports[key] = HumanAgreement(**agreed._asdict(), corrected=value)
                if looks_unrepresentative(judged, labels, clusters):
                    self.unrepresentative.append(key)

    def _sides(self) -> Iterator[tuple[tuple[str, str], Floats, Floats]]:
        for metric, labels in self._table.read_labels():
            for variant, index in self._table.study.variant_indexes.items():
                if scores := scores_on(self._table, variant, metric):
                    judged = np.where(scores.counted & scores.answered, scores.values, np.nan)
                    yield (variant, metric), judged, labels[:, index]

    def add_to_variant(self, variant: VariantReport) -> None:
        for metric in variant.metrics:
            metric.human = self._reports.get((variant.name, metric.name))

    def add_to_comparisons(self, comparisons: Sequence[Comparison]) -> None:
        """Gives them their corrected differences, which are tested as a family of their own."""
        found = [
            (metric, difference)
            for each in comparisons
            for metric in each.metrics
            if (difference := self._difference(each, metric.name))
        ]
        adjusted = holm([difference.p_value for _, difference in found])
        for (metric, difference), p_value in zip(found, adjusted, strict=True):
            is_measured = p_value < self._table.study.alpha
            metric.corrected = CorrectedDifference(
                difference=difference.value,
                interval=(difference.low, difference.high),
                p_value=p_value,
                verdict=("better" if difference.value > 0 else "worse")
                if is_measured
                else "unmeasured",
            )

    def _difference(self, comparison: Comparison, metric: str) -> Difference | None:
        own = self._corrected.get((comparison.variant, metric))
        other: Corrected | float | None = self._corrected.get((comparison.baseline, metric))
        if is_pairwise(self._table, metric):  # with `pass_at`, its labels are no win rate
            other = None if self._table.study.scoring.checks[metric].has_threshold else TIE
        return corrected_difference(own, other) if own and other is not None else None


def count_wins(table: TrialTable, variant: str, metric: MetricComparison) -> None:
    """Gives a pairwise comparison its wins, ties and losses."""
    index = table.study.variant_indexes[variant]
    second, first = (table.scores[name][:, index] for name in orders_of(metric.name))
    second, first = second[second >= 0], first[second >= 0]
    losses, ties, wins = np.bincount(np.sign(second + first - 1).astype(int) + 1, minlength=3)
    metric.wins, metric.ties, metric.losses = int(wins), int(ties), int(losses)
    metric.same_in_both_orders = int(np.sum(second == first))
