"""A schedule's baseline: the job that is pinned, and the items that have joined it since."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from runband.report.compare import pair_runs
from runband.report.study import OUTCOME_CODES, RULE_CODES, Study, TrialBlock
from runband.spec.outline import Outline
from runband.store import baseline_items, jobs, studies
from runband.store.baseline_items import CLASS_MEASURES, JoinedItem, Result
from runband.store.database import Connection
from runband.store.jobs import JobRow
from runband.store.schedules import ScheduleRow
from runband.trials import Outcome, Spend

_NEVER_COMPARED = [Result(0, Outcome.WRONG.value, Spend())]
"""Stands in for a variant that neither an item's run nor the job to be judged has."""


class Baseline:
    """The baseline of a job or of a `task`, as one study. The items that joined come last."""

    def __init__(
        self,
        connection: Connection,
        schedule: ScheduleRow,
        pinned: JobRow,
        job: JobRow,
        task: str | None,
    ) -> None:
        self.pinned = pinned
        self.study = study = studies.study(connection, pinned)
        self.outlines = [jobs.definition(connection, each.key).outline for each in (pinned, job)]
        self._old, self._new = self.outlines
        self._variants = set(self._old.names) & set(self._new.names)
        self._checks = [set(each.scoring.score_names) for each in (self._old, self._new)]
        self._measures = _stored_measures(self._old) & _stored_measures(self._new)
        newest = {
            item.facts.id: item
            for item in baseline_items.load(connection, schedule, task)
            if item.job != job.key and self._is_comparable(item)
        }
        self._joined = list(newest.values())
        self.pinned_items = study.item_count if study.prefix is None else study.prefix
        if self._joined:
            self.study = self._extended(study)

    def locate(self, position: int, variant: str, run: int) -> tuple[int, int, int]:
        """The job, position and run that one of the study's trials came from."""
        if position < self.pinned_items:
            return self.pinned.key, position, run
        item = self._joined[position - self.pinned_items]
        seeds = [each.seed for each in item.results[variant]]
        return item.job, item.position, _runs_for(self.study.seeds, seeds)[run]

    def _is_comparable(self, item: JoinedItem) -> bool:
        """Whether it has all that the two jobs are compared on. If not, it can join again."""
        first, (old, new) = next(iter(item.results.values()))[0], self._checks
        needs_answer = bool(self._old.answer and self._new.answer)
        return (
            self._variants <= item.results.keys()
            and old & new <= first.scores.keys() <= old | new  # any other may decide its outcome
            and self._measures <= first.measures.keys()
            and not (needs_answer and first.outcome == Outcome.SCORED)
        )

    def _extended(self, study: Study) -> Study:
        """The study with the items that joined.

        They take the positions after `pinned_items`, so whatever a job that stopped early has there
        is left out.
        """
        size, classes = self.pinned_items, study.scoring.classes
        if "target_class" in self._measures:
            results = (r for item in self._joined for runs in item.results.values() for r in runs)
            named = (each.measures[name] for each in results for name in CLASS_MEASURES)
            classes = list(dict.fromkeys([*classes, *(n for n in named if isinstance(n, str))]))
        pinned = (_before(block, size) for block in study.trials)
        return replace(
            study,
            item_count=size + len(self._joined),
            items=chain(islice(study.items, size), (item.facts for item in self._joined)),
            trials=chain(pinned, self._blocks(study, classes)),
            detailed=(trial for trial in study.detailed if trial.position < size),
            labels=(label for label in study.labels if label.position < size),
            scoring=study.scoring.model_copy(update={"classes": classes}),
            rounds=None,
            prefix=None,
        )

    def _blocks(self, study: Study, classes: Sequence[str]) -> Iterator[TrialBlock]:
        codes: dict[object, int] = {name: index for index, name in enumerate(classes)}
        for start in range(0, len(self._joined), baseline_items.ITEMS_PER_INSERT):
            some = self._joined[start : start + baseline_items.ITEMS_PER_INSERT]
            rows, chosen = [], []
            for position, item in enumerate(some, self.pinned_items + start):
                for variant, info in enumerate(study.arms):
                    results = item.results.get(info.name, _NEVER_COMPARED)
                    for run, own in enumerate(_runs_for(study.seeds, [r.seed for r in results])):
                        chosen.append(result := results[own])
                        scored = OUTCOME_CODES[Outcome(result.outcome)], RULE_CODES[None]
                        rows.append((position, variant, run, *scored, *result.spend))
            measures = {}
            for name in self._measures:
                values = [each.measures.get(name) for each in chosen]
                is_class = name in CLASS_MEASURES
                measures[name] = np.array([*map(codes.get, values)] if is_class else values, float)
            scores = {
                name: np.array([each.scores.get(name) for each in chosen], float)
                for name in study.scoring.score_names
            }
            table = np.array(rows, float)
            keys = table[:, :5].astype(np.int64).T
            yield TrialBlock._make([*keys, table[:, 5:], measures, scores, None])


def _stored_measures(outline: Outline) -> set[str]:
    """Those that metrics are worked out from. A job of release 0.1.0 has none."""
    return set(outline.scoring.measure_names) - {"seconds"} if outline.stored_scoring else set()


def _before(block: TrialBlock, position: int) -> TrialBlock:
    kept = slice(int(np.searchsorted(block.positions, position)))
    named = ({n: each[kept] for n, each in part.items()} for part in (block.measures, block.scores))
    judges = None if block.judges is None else block.judges[kept]
    return TrialBlock._make([*(column[kept] for column in block[:6]), *named, judges])


def _runs_for(seeds: Sequence[int], own_seeds: Sequence[int]) -> list[int]:
    """For each of the baseline's seeds, one of an item's own runs. With too few, they repeat."""
    partners = dict(zip(*pair_runs(seeds, own_seeds), strict=True))
    return [partners.get(run, run % len(own_seeds)) for run in range(len(seeds))]
