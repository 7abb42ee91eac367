"""Writes a report's main table as LaTeX that needs no package."""

import re
from collections.abc import Iterable, Iterator

from runband.models.report import JobComparison, Report
from runband.report.formatting import count, join_names, points
from runband.report.gate import requirement_checks
from runband.report.labels import VariantLabels, comparison_labels
from runband.report.layout import comparison_summary, report_summary
from runband.report.paper_tables import comparison_table, report_table
from runband.report.sentences import Statement, comparison_statements, report_statements
from runband.report.tables import TextTable
from runband.text import printable

_MARKS = {"better": r"$\uparrow$", "worse": r"$\downarrow$", "unmeasured": r"$\sim$"}
_DAGGER = "†"
_ESCAPES = str.maketrans(
    {
        **{each: f"\\{each}" for each in "#$%&_{}"},
        # After the end of a row, these would be read as its options.
        **{each: f"{{{each}}}" for each in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        _DAGGER: r"\dag{}",
    }
)
_SIGNED = re.compile(r"[+-][0-9]+\.[0-9]+")


def report_latex(report: Report) -> str:
    job, labels = report.job, VariantLabels(each.name for each in report.variants)
    caption = f"{job.name}: {count(job.items, 'item')}, {count(len(job.seeds), 'seed')}."
    if job.items_finished < job.items:
        caption += f" The figures rest on the {job.items_finished:,} that are finished."
    comments = [report_summary(report), *report.warnings]
    table = _noting_losses(report_table(report, _DAGGER), report_statements(report))
    checks = requirement_checks(report)
    if missed := dict.fromkeys(each.variant for each in checks if each.requirement.met is False):
        note = f"{table.note} A requirement is missed by {join_names([*missed])}."
        table = table._replace(note=note.strip())
    return _document(table, caption, labels, comments)


def comparison_latex(jobs: JobComparison) -> str:
    table = _noting_losses(comparison_table(jobs, _DAGGER), comparison_statements(jobs))
    return _document(table, f"{comparison_summary(jobs)}.", comparison_labels(jobs), jobs.warnings)


def _noting_losses(table: TextTable, statements: Iterable[Statement]) -> TextTable:
    """Says what each dagger stands for."""
    losses = [
        f"{each.comparison.variant} on {each.metric}{f' in task {each.task}' if each.task else ''} "
        f"({points(each.found.difference, signed=True)} points)"
        for each in statements
        if each.found.verdict == "worse" and not each.is_main
    ]
    note = f"{table.note} {_DAGGER} Worse on another metric: {'; '.join(losses)}."
    return table._replace(note=note.strip()) if losses else table


def _document(
    table: TextTable, caption: str, labels: VariantLabels, comments: Iterable[str]
) -> str:
    table = table.reworded(labels.apply)
    caption = _escape(" ".join(filter(None, [caption, table.note, labels.note])))
    if table.verdicts:
        caption += f" {', '.join(f'{mark}~{verdict}' for verdict, mark in _MARKS.items())}."
    lines = [
        *(f"% {_escape(each)}" for each in comments),
        r"\begin{table}",
        r"\centering",
        rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
        r"\hline",
        _row(map(_escape, table.header)),
        r"\hline",
        *map(_row, _cells(table)),
        r"\hline",
        r"\end{tabular}",
        rf"\caption{{{caption}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _cells(table: TextTable) -> Iterator[list[str]]:
    for index, (name, *figures) in enumerate(table.rows):
        cells = [_escape(name), *(_SIGNED.sub(r"$\g<0>$", _escape(each)) for each in figures)]
        for column in range(len(cells)):
            if verdict := table.verdicts.get((index, column)):
                cells[column] += f"~{_MARKS[verdict]}"
        yield cells


def _row(cells: Iterable[str]) -> str:
    return rf"{' & '.join(cells)} \\"


def _escape(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_ESCAPES))
