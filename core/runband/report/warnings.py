"""A report's warnings: whatever could make its figures mislead."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from runband.models.report import Outcomes
from runband.report.formatting import count, join_names
from runband.report.item_index import MAX_SLICES, count_clusters
from runband.report.metric_warnings import check_warnings
from runband.report.probe_totals import ProbeTotals
from runband.report.trial_table import TrialTable
from runband.stats.scores import Ints
from runband.text import excerpt, well_formed
from runband.trials import Rule

MAX_UNREAD_RATE = 0.05
MAX_FALLBACK_RATE = 0.1


def job_warnings(table: TrialTable, *, with_progress: bool = True) -> Iterator[str]:
    study = table.study
    if simulated := [info.name for info in study.arms if info.simulated]:
        whose = "" if len(simulated) == len(study.arms) else f" for {join_names(simulated)}"
        yield f"The results{whose} come from the simulator, and say nothing about any real model."
    if with_progress:
        yield from _progress_warnings(table)
    outcomes = [table.count_outcomes(index) for index in range(len(study.arms))]
    yield from _error_warnings(table, [each.error for each in outcomes])
    yield from check_warnings(table)
    yield from _failed_sample_warnings(table)
    yield from _reply_warnings(table, outcomes)
    details = zip(study.arms, table.details, strict=True)
    if unseeded := [info.name for info, each in details if each.seed_ignored]:
        yield (
            f"The seed was not honoured for {join_names(unseeded)}: the backend takes none, "
            "so running the job again may give other replies."
        )


def nothing_right_warnings(table: TrialTable) -> Iterator[str]:
    outcomes = [table.count_outcomes(index) for index in range(len(table.study.arms))]
    scoring = table.study.scoring
    has_answers = len(table.positions) and scoring.answer is not None and not scoring.is_rewarded
    if has_answers and not any(each.correct for each in outcomes):
        for reply, target in table.study.specimens:
            yield (
                "No variant got anything right. Check that the targets are plain answers of the "
                f"job's answer type. One reply is {excerpt(well_formed(reply), 200)}, and its "
                f"target is {excerpt(well_formed(target), 200)}."
            )


def draw_warnings(drawn: Sequence[str], runs: int) -> Iterator[str]:
    """`drawn` names the variants that draw examples for each run."""
    if drawn and runs == 1:
        yield (
            f"With one seed, the figures for {join_names(drawn)} are about one draw of examples. "
            "Another draw may score differently: use three seeds or more."
        )
    elif drawn:
        yield (
            f"Each run of {join_names(drawn)} draws its own examples, so tests and intervals allow "
            "for the variance between runs. Only more seeds narrow that part."
        )


def probe_warnings(probed: Sequence[ProbeTotals]) -> Iterator[str]:
    for totals in probed:
        which = f"The {totals.probe} probe of {totals.variant}"
        if totals.errors:
            yield (
                f"{which} lost {count(totals.errors, 'trial')} to errors. The first: "
                f"{excerpt(well_formed(totals.first_error), 200)}. 'runband resume' retries them."
            )
        if totals.skipped > totals.trials:
            yield (
                f"{which} skipped {totals.skipped:,} of {totals.skipped + totals.trials:,} trials, "
                "which gave it nothing to change or no answer to compare."
            )


def slice_warnings(value_counts: Mapping[str, int]) -> Iterator[str]:
    for column, values in value_counts.items():
        if values > MAX_SLICES:
            yield (
                f"The slice_by column {excerpt(well_formed(column))} has {values:,} values, and "
                f"only the {MAX_SLICES:,} commonest get a slice."
            )


def cluster_warnings(clusters: Ints) -> Iterator[str]:
    if (distinct := count_clusters(clusters)) < len(clusters):
        yield (
            "Duplicates and items of one group are not independent evidence, so tests and "
            f"intervals treat the {len(clusters):,} items as {count(distinct, 'cluster')}."
        )


def _progress_warnings(table: TrialTable) -> Iterator[str]:
    study = table.study
    order = ", with none missing earlier in the job's random order" if study.rounds else ""
    if study.stopped_early:
        yield (
            f"The job stopped early, after {len(table.positions):,} of {study.item_count:,} items. "
            "A difference measured this way tends to be too large: go by its interval."
        )
    elif not len(table.positions):
        yield f"No item is finished for every variant and run{order}, so there is no accuracy yet."
    elif len(table.positions) < study.item_count:
        yield (
            f"This report is partial: accuracy and verdicts rest on the {len(table.positions):,} "
            f"of {study.item_count:,} items that are finished for every variant and run{order}. "
            "Calls, tokens and cost count everything that was paid for."
        )


def _error_warnings(table: TrialTable, errors: list[int]) -> Iterator[str]:
    if not any(errors):
        return
    affected = [f"{v.name} ({n:,})" for v, n in zip(table.study.arms, errors, strict=True) if n]
    effect = "count as wrong" if table.study.errors_are_wrong else "are excluded from accuracy"
    if not table.has_accuracy:
        effect = "score 0" if table.study.errors_are_wrong else "are excluded from the scores"
    messages = sum((each.errors for each in table.details), Counter[str]())
    commonest = "".join(
        f" The commonest: {excerpt(well_formed(message), 200)}."
        for message, _ in messages.most_common(1)
    )
    yield (
        f"{count(sum(errors), 'trial')} ended in an error, in {join_names(affected)}. "
        f"Errors {effect}.{commonest} 'runband resume' retries them."
    )


def _failed_sample_warnings(table: TrialTable) -> Iterator[str]:
    details = zip(table.study.arms, table.details, strict=True)
    if short := [(info.name, each) for info, each in details if each.failed_samples]:
        total = sum(each.failed_samples for _, each in short)
        names = join_names([f"{name} ({each.failed_samples:,})" for name, each in short])
        yield (
            f"Votes went on without {count(total, 'sample')} that failed, in {names}. The first: "
            f"{excerpt(well_formed(short[0][1].first_sample_error), 200)}. 'runband resume' "
            "retries them."
        )


def _reply_warnings(table: TrialTable, outcomes: list[Outcomes]) -> Iterator[str]:
    replied = [sum(dict(each).values()) - each.error for each in outcomes]

    def over(threshold: float, counts: Sequence[int]) -> str:
        parts = [
            f"{info.name} ({part:,} of {whole:,})"
            for info, part, whole in zip(table.study.arms, counts, replied, strict=True)
            if part > threshold * whole
        ]
        return join_names(parts) if parts else ""

    if names := over(0, [each.refused for each in table.details]):
        yield f"The model or a filter refused to answer in trials of {names}."
    for mishap in dict.fromkeys(mishap for each in table.details for mishap in each.mishaps):
        yield f"In trials of {over(0, [each.mishaps[mishap] for each in table.details])}, {mishap}."
    if names := over(MAX_UNREAD_RATE, [each.unread for each in table.details]):
        yield (
            f"Many trials had a step that could not be read in {names}, so the score measures "
            "format as well as the method. Read those replies with 'runband items', and show the "
            "format in the prompt or in examples."
        )
    if names := over(MAX_UNREAD_RATE, [each.no_answer for each in outcomes]):
        yield (
            f"Many trials are no_answer in {names}, so the score measures format as well as "
            "skill. Check the answer type, and say in the prompt how to state the answer."
        )
    if names := over(MAX_UNREAD_RATE, [each.truncated for each in outcomes]):
        yield (
            f"Many trials are truncated in {names}, so the score measures length as well as "
            "skill. Raise max_tokens."
        )
    fallbacks = [table.rules(index).get(Rule.FALLBACK, 0) for index in range(len(outcomes))]
    if names := over(MAX_FALLBACK_RATE, fallbacks):
        yield (
            f"Many answers were not stated, and were read by the fallback, in {names}, so the "
            "score measures format as well as skill. Say in the prompt how to state the answer."
        )
