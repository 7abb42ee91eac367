"""Reads a job's trials into arrays, in one pass."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from runband.models.report import Outcomes
from runband.report.detail_totals import DetailTotals
from runband.report.study import ALL_VARIANTS, OUTCOME_CODES, RULE_CODES, Study, TrialBlock
from runband.stats.scores import Floats, Ints, Scores
from runband.trials import Outcome, Rule, Spend

BATCH_SIZE = 1024

Rows = Ints | slice

_EMPTY = TrialBlock._make(
    [*np.zeros((5, 0), np.int64), np.zeros((0, len(Spend._fields))), {}, {}, None]
)


class VariantScores(NamedTuple):
    """A variant's accuracy on the items being compared, and the totals of its average run."""

    name: str
    scores: Scores
    correct: float
    tokens: float
    cost: float
    sampled: float
    """The share of its calls that were not failed samples."""
    unchecked: float
    """The share of its trials that got their replies, and are errors only for a check's sake."""

    def without_errors(self, total: float) -> float:
        """A total scaled up as if no call had failed, so that failing does not look cheap."""
        answered = self.scores.answered
        replied = min(1.0, float(answered.mean()) + self.unchecked) if answered.size else 0
        return total / (replied * self.sampled) if replied else np.nan


class TrialTable:
    """A job's outcomes and spending, by item, variant and run.

    Only `paid` and the bills of judges and probes cover every trial. The rest covers the items that
    are finished for every variant and run, so that it is paired. Unknown amounts are NaN.
    """

    def __init__(self, study: Study) -> None:
        self.study = study
        self._prefix = study.item_count if study.prefix is None else study.prefix
        self._shape = variants, runs = len(study.arms), len(study.seeds)
        self._rules = np.zeros((variants, len(RULE_CODES)), np.int64)
        self.details = [DetailTotals(info, runs) for info in study.arms]
        self.paid = np.zeros((variants, runs, len(Spend._fields)))
        """What was paid: the fields of `Spend`, by variant and run."""
        self.run_tokens = np.zeros((variants, runs))
        self.calls = np.zeros(variants)
        self._scored: dict[str, VariantScores] = {}
        self._judges = np.zeros((variants, len(Spend._fields)))
        self._measures: dict[str, list[Floats]] = {n: [] for n in study.scoring.measure_names}
        self._scores: dict[str, list[Floats]] = {n: [] for n in study.scoring.score_names}

        blocks = chain([_EMPTY], study.trials)  # which gives the shapes when there is no other
        columns = zip(*map(self._add, blocks), strict=True)
        # Outcomes are codes, by item, variant and run. Tokens and costs are summed over the runs.
        positions, self.outcomes, self._tokens, self._costs = map(np.concatenate, columns)
        self.positions: Ints = positions
        # By name, and then by item, variant and run.
        self.measures = {n: np.concatenate(self._measures.pop(n)) for n in [*self._measures]}
        self.scores = {n: np.concatenate(self._scores.pop(n)) for n in [*self._scores]}
        is_scored = self.outcomes == OUTCOME_CODES[Outcome.SCORED]
        self.has_accuracy = study.scoring.may_have_accuracy and not is_scored.any()
        for details, used in zip(self.details, self._judges.tolist(), strict=True):
            details.judge = Spend._make(used) if used[0] else None
        finished, detailed = set(positions.tolist()), iter(study.detailed)
        while batch := list(islice(detailed, BATCH_SIZE)):
            for trial in batch:
                self.details[trial.variant].add(trial, trial.position in finished)
            for each in self.details:
                each.flush()
        for variant in study.unseeded:
            self.details[variant].seed_ignored = True
        for variant, run, spend in study.unfinished:
            self.paid[variant, run] += np.array(spend, float)
        for variant, probe, spend in study.unfinished_probes:
            probed = self.details[variant].probes[probe]
            probed.spend = probed.spend.plus(spend)
        for variant, run, spend in study.prepared:  # each of the job's items bears an equal part
            if variant == ALL_VARIANTS:
                continue
            self.paid[variant, run] += (amounts := np.array(spend, float))
            calls, read, written, cost, _ = amounts / study.item_count
            self._tokens[:, variant] += read + written
            self._costs[:, variant] += cost
            self.run_tokens[variant, run] += (read + written) * len(positions)
            self.calls[variant] += calls * len(positions)

    def scored(self, name: str, rows: Rows = slice(None)) -> VariantScores:
        if not isinstance(rows, slice) or rows != slice(None):
            return self._score(name, rows)
        if name not in self._scored:
            self._scored[name] = self._score(name, rows)
        return self._scored[name]

    def _score(self, name: str, rows: Rows) -> VariantScores:
        at = rows, self.study.variant_indexes[name]
        correct = self.outcomes[at] == OUTCOME_CODES[Outcome.CORRECT]
        failed = self.outcomes[at] == OUTCOME_CODES[Outcome.ERROR]
        scores = Scores(correct, ~failed, self.study.arms[at[1]].drawn)
        if not self.has_accuracy:
            correct = np.zeros_like(correct)
            scores = Scores(correct, correct, failed=failed)
        elif self.study.errors_are_wrong:
            scores = replace(scores, counted=np.ones_like(failed), failed=failed)
        totals = correct, self._tokens[at], self._costs[at]
        per_run = (float(np.sum(each)) / len(self.study.seeds) for each in totals)
        sampled = 1 - self.details[at[1]].failed_samples / max(1.0, float(self.calls[at[1]]))
        unchecked = self.details[at[1]].unchecked / max(1, self.outcomes[:, 0].size)
        return VariantScores._make([name, scores, *per_run, sampled, unchecked])

    def read_labels(self) -> Iterator[tuple[str, Floats]]:
        """Each metric's labels by item, variant and run, with NaN for none. Call it once."""
        found = defaultdict(list)
        for metric, *rest in self.study.labels:
            found[metric].append(rest)
        for metric, rows in found.items():
            table = np.array(rows, float)
            table = table[np.isin(table[:, 0], self.positions)]
            positions, variants, runs = table[:, :3].astype(np.int64).T
            labels = np.full(self.outcomes.shape, np.nan)
            labels[np.searchsorted(self.positions, positions), variants, runs] = table[:, 3]
            yield metric, labels

    def count_decided(self) -> int:
        """The trials that are correct or wrong."""
        codes = OUTCOME_CODES[Outcome.CORRECT], OUTCOME_CODES[Outcome.WRONG]
        return int(np.isin(self.outcomes, codes).sum())

    def count_outcomes(self, variant: int, run: int | slice = slice(None)) -> Outcomes:
        counts = np.bincount(self.outcomes[:, variant, run].ravel(), minlength=len(Outcome))
        return Outcomes(**dict(zip(Outcome, counts.tolist(), strict=True)))

    def rules(self, variant: int) -> dict[str, int]:
        counts = zip(Rule, self._rules[variant].tolist(), strict=False)
        return {rule.value: count for rule, count in counts if count}

    def _add(self, block: TrialBlock) -> tuple[Ints, Ints, Floats, Floats]:
        np.add.at(self.paid, (block.variants, block.runs), block.amounts)
        items, sizes = np.unique(block.positions, return_counts=True)
        complete = (sizes == self._shape[0] * self._shape[1]) & (items < self._prefix)
        kept, shape = np.repeat(complete, sizes), (-1, *self._shape)
        np.add.at(self._rules, (block.variants[kept], block.rules[kept]), 1)
        calls, inputs, outputs, costs, _ = block.amounts[kept].T
        tokens = (inputs + outputs).reshape(shape)
        self.calls += calls.reshape(shape).sum(axis=(0, 2))
        self.run_tokens += tokens.sum(axis=0)
        unknown = np.full(len(kept), np.nan)
        for columns, given in (self._measures, block.measures), (self._scores, block.scores):
            for name, parts in columns.items():
                parts.append(given.get(name, unknown)[kept].reshape(shape))
        if block.judges is not None:
            asked = block.judges[:, 0] > 0
            np.add.at(self._judges, block.variants[asked], block.judges[asked])
        return (
            items[complete],
            block.outcomes[kept].astype(np.int8).reshape(shape),
            tokens.sum(axis=2),
            costs.reshape(shape).sum(axis=2),
        )
