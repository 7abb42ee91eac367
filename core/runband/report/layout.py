"""Lays a report out as a heading, a lead, tables, warnings and verdicts, for every format."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from runband.models.base import Verdict
from runband.models.report import JobComparison, Report, SliceAccuracy, VariantReport
from runband.report import metric_tables, paper_tables, variant_tables, vote_tables
from runband.report.formatting import (
    UNKNOWN,
    amount,
    bounded_percent,
    count,
    dollars,
    is_range,
    percent,
    points,
    span,
)
from runband.report.gate import requirement_checks
from runband.report.labels import VariantLabels, comparison_labels
from runband.report.lead import lead, where_it_differs
from runband.report.metric_tables import metric_of
from runband.report.probe_tables import probe_tables
from runband.report.sentences import Statement, comparison_statements, report_statements
from runband.report.tables import (
    MAX_ROWS,
    TextTable,
    drop_empty_columns,
    row_label,
    truncation_note,
    turnable,
)
from runband.report.task_tables import task_differences, task_jobs
from runband.report.total import bills_of, total_of

MAX_OWN_TABLES = 3
"""In a brief layout, more variants than this share one table for their classes, or their votes."""
BOUNDS_NOTE = "In brackets: the accuracy if every error was wrong, and if every one was right."
MEAN_TITLE = "The mean over tasks"

_REQUIREMENTS = {True: "met", False: "missed", None: "not shown"}


class Layout(NamedTuple):
    title: str
    summary: str
    lead: str
    """The answer, in short."""
    tables: list[TextTable]
    warnings: list[str]
    verdicts: list[tuple[Verdict, str]]

    def labelled(self, labels: VariantLabels) -> "Layout":
        """With swept variants named by what differs."""
        return self._replace(
            summary=f"{self.summary}. {labels.note}" if labels.note else self.summary,
            lead=labels.apply(self.lead),
            tables=[each.reworded(labels.apply) for each in self.tables],
            warnings=[*map(labels.apply, self.warnings)],
            verdicts=[(verdict, labels.apply(sentence)) for verdict, sentence in self.verdicts],
        )


def report_layout(report: Report, *, brief: bool = False) -> Layout:
    statements, requirements = report_statements(report), requirement_checks(report)
    verdicts = _verdicts(statements) + [
        ("unmeasured" if each.requirement.met is None else "worse", each.sentence)
        for each in requirements
        if not each.requirement.met
    ]
    shown = [drop_empty_columns(table) for table in _tables(report, brief) if table.rows]
    if report.tasks:
        shown.insert(0, paper_tables.report_table(report))
    opening = lead(statements, requirements)
    if opening and report.job.status != "succeeded":
        opening = f"So far, on {count(report.job.items_finished, 'item')}: {opening}"
    summary = report_summary(report)
    layout = Layout(report.job.name, summary, opening, shown, report.warnings, verdicts)
    return layout.labelled(VariantLabels(each.name for each in report.variants))


def report_summary(report: Report) -> str:
    job = report.job
    sizes = [count(len(report.tasks), "task")] if report.tasks else []
    sizes += [count(job.items, "item"), count(len(job.seeds), "seed")]
    status = f"{job.status} ({job.reason})" if job.reason else job.status
    return f"Job {job.id}: {', '.join(sizes)}, {status}"


def comparison_layout(jobs: JobComparison) -> Layout:
    parts = [
        variant_tables.differences(MEAN_TITLE if jobs.tasks else "", jobs.comparisons),
        metric_tables.differences("Other metrics", jobs.comparisons),
        task_differences("By task", jobs.tasks),
    ]
    shown = [drop_empty_columns(table) for table in parts if table.rows]
    if jobs.tasks:
        shown.insert(0, paper_tables.comparison_table(jobs))
    statements, summary = comparison_statements(jobs), comparison_summary(jobs)
    opening = lead(statements, baseline="the old job")
    layout = Layout("Comparison", summary, opening, shown, jobs.warnings, _verdicts(statements))
    return layout.labelled(comparison_labels(jobs))


def comparison_summary(jobs: JobComparison) -> str:
    shared = max((each.items_shared for each in jobs.comparisons), default=0)
    summary = f"New job {jobs.new} against old job {jobs.old}, on {count(shared, 'shared item')}"
    if jobs.items_total and shared < jobs.items_total:
        summary += f" of its {jobs.items_total:,}"
    return f"{summary} in {count(len(jobs.tasks), 'task')}" if jobs.tasks else summary


def _verdicts(statements: Sequence[Statement]) -> list[tuple[Verdict, str]]:
    """Each comparison's own, and those on other metrics that show a difference.

    Of a suite's cells, only a worse one has a sentence to itself.
    """
    verdicts: list[tuple[Verdict, str]] = []
    is_suite = any(each.task for each in statements)
    for each in statements:
        verdict, sentence = each.found.verdict, each.sentence
        if is_suite and each.task is None and each.is_main:
            sentence += f" {where_it_differs(statements, each.comparison.variant)}"
        if verdict == "worse" or (each.task is None and (each.is_main or verdict == "better")):
            verdicts.append((verdict, sentence))
    return verdicts


def _tables(report: Report, brief: bool) -> Iterator[TextTable]:
    variants = report.variants
    yield from (_results(report), metric_tables.scores(report), *metric_tables.people(report))
    yield from (_usage(report), _noting_errors(metric_tables.latency(variants), variants))
    yield from (
        variant_tables.savings(report),
        _outcomes(variants),
        *_slices(variants, report.metric),
    )
    yield _noting_errors(metric_tables.fields(variants), variants)
    yield from _own_tables(variants, brief)
    yield _noting_errors(variant_tables.escalation(variants), variants)
    yield variant_tables.against_voting(variants)
    confidence = report.stop_early.confidence if report.stop_early else None
    for baseline in dict.fromkeys(each.baseline for each in report.comparisons):
        comparisons = [each for each in report.comparisons if each.baseline == baseline]
        title, mean = f"Against {baseline}", ", on the mean" if report.tasks else ""
        yield variant_tables.differences(title + mean, comparisons, confidence)
        yield metric_tables.differences(f"{title}, on the other metrics", comparisons, confidence)
        yield task_differences(f"{title}, by task", report.tasks, baseline)
    yield metric_tables.wins(report.comparisons)
    if report.frontier:
        has_errors = _has_exclusions(variants, report.metric)
        yield variant_tables.frontier_table(report.frontier, has_errors, report.metric)
    yield from (*probe_tables(report.probes), task_jobs(report))


def _own_tables(variants: list[VariantReport], brief: bool) -> Iterator[TextTable]:
    """Those that each variant has to itself: for its classes, and for its vote."""
    if brief and len(variants) > MAX_OWN_TABLES:
        yield _noting_errors(metric_tables.f1_by_class(variants), variants)
    else:
        yield from (_noting_errors(metric_tables.classes(each), [each]) for each in variants)
    votes = {each.name: each.voting for each in variants if each.voting}
    if brief and len(votes) > MAX_OWN_TABLES:
        yield _noting_errors(vote_tables.of_many(votes), variants)
        return
    for each in variants:
        voting = vote_tables.of_one(each.name, each.voting) if each.voting else []
        yield from (_noting_errors(table, [each]) for table in voting)


def _results(report: Report) -> TextTable:
    header = "variant", report.metric, "band", "95% interval", "tokens/correct", "$/correct"
    required = {each.variant for each in requirement_checks(report)}
    rows = [
        (
            each.name,
            bounded_percent(metric.value, metric.bounds),
            points(metric.band),
            span(metric.interval),
            amount(each.tokens_per_correct, 1),
            dollars(each.cost_per_correct_usd),
            _REQUIREMENTS[each.meets_requirements] if each.name in required else UNKNOWN,
        )
        for each in report.variants
        for metric in [metric_of(each, report.metric)]
    ]
    note = BOUNDS_NOTE if report.metric == "accuracy" else metric_tables.BOUNDS_NOTE
    has_bounds = _has_exclusions(report.variants, report.metric)
    title = MEAN_TITLE if report.tasks else ""
    return TextTable(title, (*header, "requirements"), rows, note if has_bounds else "")


def _has_exclusions(variants: list[VariantReport], metric: str = "accuracy") -> bool:
    return any(is_range(metric_of(each, metric).bounds) for each in variants)


def _noting_errors(table: TextTable, variants: list[VariantReport]) -> TextTable:
    note = "Trials that ended in an error are left out." if _has_exclusions(variants) else ""
    narrower = [_noting_errors(each, variants) for each in table.narrower]
    return table._replace(note=f"{table.note} {note}".strip(), narrower=narrower)


def _usage(report: Report) -> TextTable:
    bills = bills_of(report)
    bills += [("in all", total_of(report))] if len(bills) > 1 else []
    differs = any(bill.spent_usd != bill.cost_usd for _, bill in bills)
    unconfirmed = any(bill.unconfirmed_usd for _, bill in bills)
    rows = [
        (
            name,
            *map(amount, (bill.calls, bill.input_tokens, bill.output_tokens)),
            dollars(bill.cost_usd),
            dollars(bill.spent_usd if differs else None),
            dollars(bill.unconfirmed_usd if unconfirmed else None),
        )
        for name, bill in bills
    ]
    header = "variant", "calls", "tokens in", "tokens out", "cost", "spent", "unconfirmed"
    note = "Unconfirmed is the most that calls which have given no usage may have been billed."
    return TextTable("Usage", header, rows, note if unconfirmed else "")


def _outcomes(variants: list[VariantReport]) -> TextTable:
    """Trials by outcome. It has no rows if every trial was simply correct or wrong."""
    counts = [dict(each.outcomes) for each in variants]
    if not any(each["scored"] for each in counts):
        counts = [each.outcomes.model_dump(exclude={"scored"}) for each in variants]
    unusual = any(each["no_answer"] or each["truncated"] or each["error"] for each in counts)
    rows = [(v.name, *map(amount, n.values())) for v, n in zip(variants, counts, strict=True)]
    return TextTable("Outcomes", ("variant", *counts[0]), rows if unusual else [])


def _slices(variants: list[VariantReport], metric: str) -> Iterator[TextTable]:
    by_accuracy = metric in ("accuracy", "macro_f1")
    columns: dict[str, list[int]] = defaultdict(list)
    slices = variants[0].slices  # every variant has the same ones, in the same order
    for index, each in enumerate(slices):
        columns[each.column].append(index)
    for column, indexes in columns.items():
        largest = sorted(sorted(indexes, key=lambda index: -slices[index].items)[:MAX_ROWS])
        rows = [
            (
                row_label(slices[index].value),
                amount(slices[index].items),
                *(_slice_figure(each.slices[index], by_accuracy) for each in variants),
            )
            for index in largest
        ]
        header = row_label(column), "items", *(each.name for each in variants)
        note = truncation_note("largest", len(indexes))
        if not by_accuracy and _has_exclusions(variants, metric):
            note = f"{note} Trials without a score are left out.".strip()
        title = f"{'Accuracy' if by_accuracy else metric} by {header[0]}"
        yield turnable(TextTable(title, header, rows, note))


def _slice_figure(one: SliceAccuracy, by_accuracy: bool) -> str:
    return bounded_percent(one.accuracy, one.accuracy_bounds) if by_accuracy else percent(one.score)
