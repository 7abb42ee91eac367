"""Computes a suite's report: each task's figures, and their mean, tested as one family."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from runband.models.bills import UsageTotals
from runband.models.metrics import MetricReport, Seconds
from runband.models.report import (
    JobSummary,
    Outcomes,
    Report,
    RunReport,
    TaskReport,
    VariantReport,
)
from runband.report.build import Analysis
from runband.report.comparisons import comparison_of
from runband.report.formatting import MEAN_SCORE, finite, interval, ratio
from runband.report.matchups import Family
from runband.report.metric_scores import (
    is_pairwise,
    main_metric,
    metric_names,
    no_scores,
    scores_on,
    scores_within_job,
)
from runband.report.study import SuiteStudy
from runband.report.suite_warnings import suite_warnings
from runband.report.task_means import ItemKeys, TaskMeans, mean_metric, pooled
from runband.report.total import sum_of
from runband.report.trial_table import TrialTable
from runband.report.variant_metrics import all_met, count_errors, seconds_of
from runband.spec.metrics import ACCURACY
from runband.stats.means import Strata, estimate_mean, mean_band, mean_value
from runband.stats.paired import SIGN_FLIP
from runband.stats.scores import Scores


def build_suite_report(suite: SuiteStudy) -> Report:
    """The report, partial or not. The tasks' studies are read one after the other."""
    keys = [ItemKeys(task.study) for task in suite.tasks]
    analyses = [Analysis(each.study) for each in keys]
    tables, settings = [each.table for each in analyses], suite.tasks[0].study
    means = TaskMeans([task.weight for task in suite.tasks], keys, [a.items for a in analyses])
    matchups = [means.matchup(each) for each in zip(*(a.matchups for a in analyses), strict=True)]
    cells = [matchup for each in analyses for matchup in each.matchups]
    family = Family([*cells, *matchups], settings.alpha, SIGN_FLIP)

    reports = [each.report(family, is_task=True) for each in analyses]
    tasks = [
        TaskReport(
            name=task.name,
            job_id=report.job.id,
            weight=weight,
            items=report.job.items,
            items_finished=report.job.items_finished,
            **{
                key: getattr(report, key)
                for key in ("metric", "variants", "comparisons", "probes", "embedding")
            },
        )
        for task, weight, report in zip(suite.tasks, means.strata.weights, reports, strict=True)
    ]
    sizes = {key: sum(getattr(task, key) for task in tasks) for key in ("items", "items_finished")}
    report = Report(
        job=JobSummary.model_validate(vars(suite) | sizes | {"seeds": settings.seeds}),
        metric=mean_metric([task.metric for task in tasks]),
        variants=[
            _variant(index, [task.variants[index] for task in tasks], tables, means.strata)
            for index in range(len(settings.arms))
        ],
        comparisons=[comparison_of(m, family, means.items, settings.margin) for m in matchups],
        tasks=tasks,
    )
    report.warnings = [*suite_warnings(report, reports, means.overlaps), *suite.warnings]
    return report


def _variant(
    index: int, tasks: Sequence[VariantReport], tables: Sequence[TrialTable], strata: Strata
) -> VariantReport:
    name = tasks[0].name
    if len(tasks) == 1:
        metrics = {each.name: each for each in tasks[0].metrics}
    else:
        metrics = {m: _metric(m, each, strata) for m, each in _scores(tables, name).items()}
    scored = [table.scored(name) for table in tables]
    accuracy = metrics.get(ACCURACY) or _no_metric(ACCURACY)
    by_run = strata.mean_by_run([each.scores.by_run() for each in scored])
    totals, judges = pooled(scored), [each.judge for each in tasks if each.judge]
    runs = []
    for run, parts in enumerate(zip(*(each.runs for each in tasks), strict=True)):
        outcomes = _outcomes(each.outcomes for each in parts)
        tokens = sum(table.run_tokens[index, run] for table in tables)
        runs.append(
            RunReport(
                seed=parts[0].seed,
                accuracy=finite(by_run[run]),
                outcomes=outcomes,
                tokens_per_correct=ratio(tokens, outcomes.correct * (ACCURACY in metrics)),
                **sum_of(parts).model_dump(include={*UsageTotals.model_fields}),
            )
        )
    return VariantReport(
        name=name,
        strategy=tasks[0].strategy,
        model=tasks[0].model,
        accuracy=accuracy.value,
        accuracy_bounds=accuracy.bounds,
        band=accuracy.band,
        interval=accuracy.interval,
        outcomes=_outcomes(each.outcomes for each in tasks),
        failed_samples=sum(each.failed_samples for each in tasks),
        rules=sum((Counter(each.rules) for each in tasks), Counter[str]()),
        tokens_per_correct=ratio(totals.tokens, totals.correct),
        cost_per_correct_usd=ratio(totals.cost, totals.correct),
        judge=sum_of(judges) if judges else None,
        runs=runs,
        metrics=list(metrics.values()),
        seconds=_seconds(tables, index),
        meets_requirements=all_met([each.meets_requirements for each in tasks]),
        **sum_of(tasks).model_dump(),
    )


def _scores(tables: Sequence[TrialTable], variant: str) -> dict[str, list[Scores | None]]:
    """Each task's scores, on the metrics that all tasks have, and on the suite's."""
    names = [metric_names(table) for table in tables]
    found = {
        metric: [scores_on(table, variant, metric) for table in tables]
        for metric in names[0]
        if all(metric in each for each in names)
    }
    if mean_metric([main_metric(table) for table in tables]) == MEAN_SCORE:
        found[MEAN_SCORE] = [_main_scores(table, variant) for table in tables]
    return found


def _main_scores(table: TrialTable, variant: str) -> Scores | None:
    """On a pairwise check, a baseline has no win rate of its own, and gives the mean a draw."""
    metric, info = main_metric(table), table.study.arms[table.study.variant_indexes[variant]]
    if is_pairwise(table, metric) and info.baseline is None:
        return scores_within_job(table, variant, metric, is_baseline=True)
    return scores_on(table, variant, metric) or no_scores(table)


def _metric(name: str, tasks: Sequence[Scores | None], strata: Strata) -> MetricReport:
    scores = [each for each in tasks if each]
    if len(scores) < len(tasks):
        return _no_metric(name)
    value, low, high = estimate_mean(scores, strata)
    extremes = ([each.counting_excluded_as(right) for each in scores] for right in (False, True))
    return MetricReport(
        name=name,
        value=finite(value[0]),
        bounds=interval(*(mean_value(each, strata) for each in extremes)),
        band=mean_band(scores, strata),
        interval=interval(low[0], high[0]),
        errors=sum(map(count_errors, scores)),
    )


def _no_metric(name: str) -> MetricReport:
    return MetricReport(name=name, value=None, band=None, interval=None, errors=0)


def _outcomes(parts: Iterable[Outcomes]) -> Outcomes:
    counts = [dict(each) for each in parts]
    return Outcomes(**{name: sum(each[name] for each in counts) for name in Outcomes.model_fields})


def _seconds(tables: Sequence[TrialTable], index: int) -> Seconds | None:
    return seconds_of(np.concatenate([table.measures["seconds"][:, index] for table in tables]))
