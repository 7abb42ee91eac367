"""Prints reports in a terminal."""

from rich.console import Console
from rich.text import Text

from runband.models.report import JobComparison, Report
from runband.report.columns import STYLES, FittedTable
from runband.report.layout import Layout, comparison_layout, report_layout
from runband.report.tables import TextTable
from runband.text import printable

_WORDS = {verdict: verdict for verdict in STYLES}
_SIGNS = {"better": "+", "worse": "-", "unmeasured": "~"}
_SIGNS_NOTE = "After a figure: + better, - worse, ~ unmeasured."


def print_report(report: Report, console: Console) -> None:
    print_layout(report_layout(report, brief=True), console)


def print_comparison(comparison: JobComparison, console: Console) -> None:
    print_layout(comparison_layout(comparison), console)


def print_table(table: TextTable, console: Console) -> None:
    """Prints the first arrangement that fits, or else the one with the fewest parts."""
    styles = (_WORDS, _SIGNS) if table.verdicts else (_WORDS,)
    ways = [
        FittedTable(each, marks, console.width, tight)
        for tight in (False, True)
        for marks in styles
        for each in (table, *table.narrower)
        if not each.key
    ]
    ways += [
        FittedTable(each, styles[-1], console.width, True) for each in table.narrower if each.key
    ]
    fitted = min(ways, key=lambda way: len(way.groups))
    if table.title:
        _say(console, table.title, "bold")
    for index, part in enumerate(fitted.parts()):
        if index:
            console.line()
        console.print(part)
    for line in fitted.key:
        _say(console, line)
    if fitted.marks is _SIGNS:
        _say(console, _SIGNS_NOTE, "dim")
    if fitted.note:
        _say(console, fitted.note, "dim")


def print_layout(layout: Layout, console: Console) -> None:
    _say(console, layout.title, "bold")
    _say(console, layout.summary)
    if layout.lead:
        console.line()
        _say(console, layout.lead, "bold")
    for table in layout.tables:
        console.line()
        print_table(table, console)
    if layout.warnings:
        console.line()
    for warning in layout.warnings:
        _say(console, f"Warning: {warning}", "yellow")
    for verdict, sentence in layout.verdicts:
        console.line()
        _say(console, sentence, STYLES[verdict])


def _say(console: Console, text: str, style: str = "") -> None:
    console.print(Text(printable(text), style), overflow="fold")
