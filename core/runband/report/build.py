"""Computes a job's report from its trials."""

import numpy as np

from runband.models.bills import UsageTotals
from runband.models.report import (
    Comparison,
    JobSummary,
    Report,
    RunReport,
    SliceAccuracy,
    VariantReport,
)
from runband.report import stopping, warnings
from runband.report.against_voting import against_voting
from runband.report.comparisons import comparison_of
from runband.report.formatting import bill, finite, interval, ratio
from runband.report.frontier import frontier
from runband.report.item_index import ItemIndex, ItemSubset
from runband.report.judges import LabelledMetrics, count_wins
from runband.report.matchups import Family, within_job
from runband.report.metric_scores import is_pairwise, main_metric, no_scores, scores_on
from runband.report.metric_warnings import disagreement_warnings, judge_warnings
from runband.report.study import ALL_VARIANTS, Study
from runband.report.trial_table import TrialTable, VariantScores
from runband.report.variant_metrics import add_metrics
from runband.spec.metrics import ACCURACY, MACRO_F1
from runband.stats.intervals import accuracy_bounds, estimate_accuracy
from runband.stats.scores import band

EMBEDDING_APART = (
    "Embedding, to pick examples, has a bill of its own. It is in the total, and not in the cost "
    "or tokens by which variants are compared."
)


def build_report(study: Study) -> Report:
    analysis = Analysis(study)
    family = Family(analysis.matchups, study.alpha, stopping.paired_test(study))
    report = analysis.report(family)
    report.frontier = frontier(analysis.table, report.variants, analysis.items, family.test)
    return report


class Analysis:
    """A job's trials, paired and not yet tested, since a suite tests its tasks together."""

    def __init__(self, study: Study) -> None:
        self.table = table = TrialTable(study)
        self._probed = [totals for details in table.details for totals in details.probes.values()]
        examples = {at for totals in self._probed for at in totals.examples()}
        self._index = ItemIndex(study.items, examples)
        self.items = self._index.select(table.positions)
        self.matchups = list(within_job(table, self.items.clusters))

    def report(self, family: Family, *, is_task: bool = False) -> Report:
        """The report without its frontier. `family` must hold the matchups.

        A task's does not say how much is finished, since its suite says that once for all.
        """
        table, items, study, test = self.table, self.items, self.table.study, family.test
        scored = [table.scored(info.name) for info in study.arms]
        labelled = LabelledMetrics(table, items.clusters)
        variants = [_variant_report(table, n, each, items) for n, each in enumerate(scored)]
        for variant in variants:
            add_metrics(variant, table, items)
            labelled.add_to_variant(variant)
        for index, against in against_voting(table, scored, items, test).items():
            variants[index].against_voting = against
        comparisons = self._comparisons(family)
        labelled.add_to_comparisons(comparisons)
        probes = [totals.report(items, study.seeds, self._index.ids) for totals in self._probed]
        bills = [*variants, *probes, *(each.judge for each in variants if each.judge)]
        finished = len(table.positions)
        sizes = {"items": study.item_count, "items_finished": finished}
        report = Report(
            job=JobSummary.model_validate(vars(study) | sizes),
            metric=main_metric(table),
            variants=variants,
            comparisons=comparisons,
            probes=probes,
            embedding=next((bill(s) for v, _, s in study.prepared if v == ALL_VARIANTS), None),
            stop_early=study.rounds and stopping.early_stop(study, finished, bills, family.level),
        )
        report.warnings = [
            *warnings.job_warnings(table, with_progress=not is_task),
            *judge_warnings(report, study.scoring.judged, labelled.unrepresentative),
            *disagreement_warnings(table, comparisons, items.clusters, test),
            *warnings.draw_warnings([v.name for v in study.arms if v.drawn], len(study.seeds)),
            *([EMBEDDING_APART] if report.embedding else ()),
            *warnings.probe_warnings(self._probed),
            *warnings.cluster_warnings(items.clusters),
            *warnings.slice_warnings(self._index.value_counts),
            *study.warnings,
            *warnings.nothing_right_warnings(table),
        ]
        return report

    def _comparisons(self, family: Family) -> list[Comparison]:
        table, margin = self.table, self.table.study.margin
        comparisons = [comparison_of(each, family, self.items, margin) for each in self.matchups]
        for comparison in comparisons:
            for metric in comparison.metrics:
                if is_pairwise(table, metric.name):
                    count_wins(table, comparison.variant, metric)
        return comparisons


def _variant_report(
    table: TrialTable, index: int, scored: VariantScores, items: ItemSubset
) -> VariantReport:
    info, details = table.study.arms[index], table.details[index]
    overall = estimate_accuracy(scored.scores, items.overall)
    lowest, highest = accuracy_bounds(scored.scores, items.overall)
    by_run, counted = scored.scores.by_run(), scored.scores.counted.sum(axis=0)
    outcomes = [table.count_outcomes(index, run) for run in range(len(by_run))]
    runs = [
        RunReport(
            seed=seed,
            accuracy=finite(by_run[run]),
            outcomes=outcomes[run],
            tokens_per_correct=ratio(
                table.run_tokens[index, run], outcomes[run].correct * table.has_accuracy
            ),
            **bill(table.paid[index, run]).model_dump(include={*UsageTotals.model_fields}),
        )
        for run, seed in enumerate(table.study.seeds)
    ]
    return VariantReport(
        name=info.name,
        strategy=info.strategy,
        model=info.model,
        accuracy=finite(overall.value[0]),
        accuracy_bounds=interval(lowest[0], highest[0]) if table.has_accuracy else None,
        band=band(by_run),
        interval=interval(overall.low[0], overall.high[0]),
        outcomes=table.count_outcomes(index),
        failed_samples=details.failed_samples,
        rules=table.rules(index),
        tokens_per_correct=ratio(scored.tokens, scored.correct),
        cost_per_correct_usd=ratio(scored.cost, scored.correct),
        judge=bill(details.judge) if details.judge else None,
        runs=runs,
        slices=_slices(table, scored, items) if items.labels else [],
        fields=details.fields(counted),
        voting=details.votes.report(counted) if details.votes else None,
        escalation=details.escalation(),
        **bill(table.paid[index].sum(axis=0)).model_dump(),
    )


def _slices(table: TrialTable, scored: VariantScores, items: ItemSubset) -> list[SliceAccuracy]:
    estimates = estimate_accuracy(scored.scores, items.slices)
    bounds, values = accuracy_bounds(scored.scores, items.slices), estimates.value
    if (metric := main_metric(table)) != ACCURACY:
        scores = None if metric == MACRO_F1 else scores_on(table, scored.name, metric)
        values = estimate_accuracy(scores or no_scores(table), items.slices).value
    columns = np.bincount(items.slices.groups), *estimates, *bounds, values
    rows = zip(items.labels, *(each.tolist() for each in columns), strict=True)
    return [
        SliceAccuracy(
            column=column,
            value=value,
            items=size,
            accuracy=finite(mean),
            accuracy_bounds=interval(lowest, highest) if table.has_accuracy else None,
            interval=interval(low, high),
            score=finite(score),
        )
        for (column, value), size, mean, low, high, lowest, highest, score in rows
    ]
