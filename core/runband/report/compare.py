"""Compares two jobs, and finds the items that flipped between two variants."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from runband.errors import InputError, suggest
from runband.models.report import JobComparison, SharedComparison
from runband.report.comparisons import comparison_of
from runband.report.formatting import count, join_names
from runband.report.item_index import ItemIndex, count_clusters
from runband.report.matchups import Family, Matchup, pairs_of, within_job
from runband.report.metric_scores import main_metric, metric_names, scores_on
from runband.report.study import ItemFacts, Study
from runband.report.trial_table import TrialTable
from runband.report.warnings import cluster_warnings, job_warnings
from runband.spec.metrics import ACCURACY
from runband.stats.paired import SIGN_FLIP, RunPairing
from runband.stats.scores import Ints, Scores
from runband.text import excerpt


class JobPair:
    """Two jobs' trials, and the rows in each of the items that they share and have finished.

    Items are matched by id as they stream past, since each job's can be read only once.
    """

    def __init__(
        self, old: Study, new: Study, *, partners: Mapping[str, str] | None = None
    ) -> None:
        old_names, new_names = list(old.variant_indexes), list(new.variant_indexes)
        self._partners = pair_variants(new_names, old_names, partners)
        if not self._partners:
            raise InputError(
                "Jobs are compared variant by variant, and these share no variant's name: "
                f"{old.id} has {join_names(old_names)}; {new.id} has {join_names(new_names)}. "
                "Give the variants to compare the same name."
            )
        self._only_old: dict[str, int] = {}
        self._fingerprints = array("Q")
        self._old_shared, self._new_shared = array("q"), array("q")
        self._changed = self._only_new = 0
        old_index, self.old = ItemIndex(self._record_old(old.items)), TrialTable(old)
        new_index, self.new = ItemIndex(self._match_new(new.items)), TrialTable(new)

        old_at, new_at = np.asarray(self._old_shared), np.asarray(self._new_shared)
        both = np.isin(old_at, self.old.positions) & np.isin(new_at, self.new.positions)
        if not both.any():
            raise InputError(f"Jobs {old.id} and {new.id} cannot be compared: {self._why_none()}")
        self.old_rows = np.searchsorted(self.old.positions, old_at[both])
        self.new_rows = np.searchsorted(self.new.positions, new_at[both])
        groupings = new_index.clusters[new_at[both]], old_index.clusters[old_at[both]]
        self.items = new_index.select(new_at[both], min(groupings, key=count_clusters))

        runs = pair_runs(new.seeds, old.seeds)
        self._repeated = self._repeated_draws(runs)
        matchups = [self._matchup(name, runs, name in self._repeated) for name in self._partners]
        self.matchups = {each.variant.name: each for each in matchups if each}
        """By variant."""
        if not self.matchups:
            raise InputError(
                f"Jobs {old.id} and {new.id} cannot be compared: no variant has a score on the "
                "same metric in both. Give their checks the same names."
            )

    def compare(self, family: Family | None = None) -> JobComparison:
        """Compares each variant with its partner, with the new job's alpha and margin.

        A suite gives the `family` that its tasks are tested in.
        """
        old, new = self.old.study, self.new.study
        family = family or Family([*self.matchups.values()], new.alpha, SIGN_FLIP)
        comparisons = [
            SharedComparison(
                **dict(comparison_of(matchup, family, self.items, new.margin))
                | ({"draws": "same"} if name in self._repeated else {}),
                items_shared=len(self.new_rows),
                items_changed=self._changed,
                items_only_old=len(self._only_old),
                items_only_new=self._only_new,
            )
            for name, matchup in self.matchups.items()
        ]
        warnings = [
            *self._left_out_warnings(),
            *_settings_warnings(old, new, self._partners),
            *_metric_warnings(self.old, self.new),
            *_merge_warnings([*job_warnings(self.old)], [*job_warnings(self.new)]),
            *cluster_warnings(self.items.clusters),
        ]
        return JobComparison(
            old=old.id,
            new=new.id,
            comparisons=comparisons,
            items_total=len(self.new.positions),
            variants_left_out=[name for name in new.variant_indexes if name not in self.matchups],
            warnings=warnings,
        )

    def _matchup(self, name: str, runs: RunPairing, same_draws: bool) -> Matchup | None:
        """The variant in both jobs, on the new job's metrics; None if the two share none."""
        tables = (self.new, name, self.new_rows), (self.old, self._partners[name], self.old_rows)
        classes = [*dict.fromkeys(c for table, *_ in tables for c in table.study.scoring.classes)]

        def side(table: TrialTable, variant: str, rows: Ints, metric: str) -> Scores | None:
            scores = scores_on(table, variant, metric, rows, classes)
            return replace(scores, drawn=False) if scores and same_draws else scores

        sides = {m: (side(*tables[0], m), side(*tables[1], m)) for m in metric_names(self.new)}
        if not (pairs := pairs_of(sides, self.items.clusters, runs)):
            return None
        main = main_metric(self.new)
        variant, baseline = (table.scored(each, rows) for table, each, rows in tables)
        return Matchup(variant, baseline, main if main in pairs else next(iter(pairs)), pairs)

    def _repeated_draws(self, runs: RunPairing) -> set[str]:
        """The variants that got the very same examples in both jobs, so that the draws cancel."""
        old, new = self.old.study, self.new.study
        drawn = {(info.name, info.repeatable_draw) for info in old.arms if info.repeatable_draw}
        partner = self._partners.get
        names = {arm.name for arm in new.arms if (partner(arm.name), arm.repeatable_draw) in drawn}
        same_seeds = all(new.seeds[n] == old.seeds[o] for n, o in zip(*runs, strict=True))
        is_same = names and same_seeds and set(old.pool_digests) == set(new.pool_digests)
        return names if is_same else set()

    def _record_old(self, items: Iterable[ItemFacts]) -> Iterator[ItemFacts]:
        for position, item in enumerate(items):
            self._only_old[item.id] = position  # in a schedule's baseline, the newest version wins
            self._fingerprints.append(item.fingerprint % 2**64)
            yield item

    def _match_new(self, items: Iterable[ItemFacts]) -> Iterator[ItemFacts]:
        for position, item in enumerate(items):
            old_position = self._only_old.pop(item.id, None)
            if old_position is None:
                self._only_new += 1
            elif self._fingerprints[old_position] != item.fingerprint % 2**64:
                self._changed += 1
            else:
                self._old_shared.append(old_position)
                self._new_shared.append(position)
            yield item

    def _why_none(self) -> str:
        if self._new_shared:
            return "no item that they share is finished in both. Finish or resume them first."
        if self._changed:
            return "every item that they share has another input or target. Run both on one file."
        return "they share no item. Run both on one dataset, with the same item_id column."

    def _left_out_warnings(self) -> Iterator[str]:
        left_out = {
            "whose input or target changed": self._changed,
            "only in the old job": len(self._only_old),
            "only in the new job": self._only_new,
            "not finished in both jobs": len(self._new_shared) - len(self.new_rows),
        }
        if parts := [f"{count(n, 'item')} {why}" for why, n in left_out.items() if n]:
            yield f"Left out: {'; '.join(parts)}."
        if unscored := [name for name in self._partners if name not in self.matchups]:
            yield f"Not compared, since no metric scores them in both jobs: {join_names(unscored)}."


def compare_jobs(
    old: Study, new: Study, *, partners: Mapping[str, str] | None = None
) -> JobComparison:
    return JobPair(old, new, partners=partners).compare()


def flipped_positions(study: Study, variant: str | None = None) -> set[int]:
    """The positions of the items gained or lost in any comparison, or in the variant's own.

    A variant with no baseline has those in which it is the baseline.
    """
    indexes = study.variant_indexes
    if variant is not None and variant not in indexes:
        raise InputError(f"The job has no variant {excerpt(variant)}. {suggest(variant, indexes)}")
    table = TrialTable(study)
    flipped = np.zeros(len(table.positions), bool)
    has_baseline = any(arm.name == variant and arm.baseline is not None for arm in study.arms)
    for each in within_job(table, table.positions):
        if variant in (None, (each.variant if has_baseline else each.baseline).name):
            flipped |= each.pairs[each.metric].deltas != 0
    return set(table.positions[flipped].tolist())


def pair_variants(
    new: Sequence[str], old: Sequence[str], chosen: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Each new variant's partner in the old job: the one chosen for it, or else its namesake."""
    partners = {name: (chosen or {}).get(name, name) for name in new}
    return {name: partner for name, partner in partners.items() if partner in old}


def pair_runs(new: Sequence[int], old: Sequence[int]) -> RunPairing:
    """Pairs the runs of two jobs: equal seeds first, then the rest in order, dropping extras.

    Means over unequal numbers of runs have a skewed difference, which misleads a sign-flip test.
    """
    spare = (run for run, seed in enumerate(old) if seed not in new)
    partners = [old.index(seed) if seed in old else next(spare, None) for seed in new]
    paired = {run: partner for run, partner in enumerate(partners) if partner is not None}
    return list(paired), list(paired.values())


def _settings_warnings(old: Study, new: Study, partners: Mapping[str, str]) -> Iterator[str]:
    paired = {"old": set(partners.values()), "new": set(partners)}
    for age, job, other in (("old", old, new), ("new", new, old)):
        if alone := [info.name for info in job.arms if info.name not in paired[age]]:
            yield f"Not compared, since only the {age} job has them: {join_names(alone)}."
        if len(job.seeds) > len(other.seeds):
            yield (
                f"The {age} job has more runs, so differences use {len(other.seeds)} of its "
                f"{len(job.seeds)}. Its bands use them all."
            )
        if job.errors_are_wrong and not other.errors_are_wrong:
            yield (
                f"Only the {age} job counts errors as wrong, which can make it look worse. "
                "Each job is scored by its own setting."
            )


def _metric_warnings(old: TrialTable, new: TrialTable) -> Iterator[str]:
    before, after = old.study.scoring, new.study.scoring
    for age, table, other in (("old", old, new), ("new", new, old)):
        alone = [
            name for name in table.study.scoring.checks if name not in other.study.scoring.checks
        ]
        if table.has_accuracy and not other.has_accuracy:
            alone.insert(0, ACCURACY)
        if alone:
            yield f"Not compared, since only the {age} job has these metrics: {join_names(alone)}."
    shared = [name for name in after.checks if name in before.checks]
    if changed := [n for n in shared if before.checks[n].digest != after.checks[n].digest]:
        yield (
            f"These checks changed between the jobs, which may explain a difference on them: "
            f"{join_names(changed)}."
        )
    deciding = [
        {name for name, check in each.checks.items() if not check.is_number}
        if each.answer is None
        else None
        for each in (before, after)
    ]
    if old.has_accuracy and new.has_accuracy and deciding[0] != deciding[1]:
        yield "Other checks decide whether a trial is correct in each job, and so its accuracy."


def _merge_warnings(old: list[str], new: list[str]) -> Iterator[str]:
    for warning in dict.fromkeys(old + new):
        both = warning in old and warning in new
        yield warning if both else f"{'Old' if warning in old else 'New'} job: {warning}"
