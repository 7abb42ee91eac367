"""Renders a report as HTML, for the job's page and as a file of its own."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from itertools import groupby, islice
from typing import NamedTuple

from markupsafe import Markup

from runband.checks.judge import TIE
from runband.models.report import Report
from runband.models.views import TrialView
from runband.report.gate import requirement_checks
from runband.report.labels import VariantLabels
from runband.report.layout import MEAN_TITLE, Layout, report_layout
from runband.report.metric_tables import metric_of
from runband.report.sentences import Statement, report_statements
from runband.report.tables import TextTable
from runband.spec.metrics import ACCURACY, FIELD_ACCURACY, MACRO_F1
from runband.trials import Outcome
from runband_service.web import charts, classes, row_charts
from runband_service.web.figures import narrowest
from runband_service.web.rendering import asset, render
from runband_service.web.report_links import ReportLinks

MAX_FLIPPED_ITEMS = 10
FEW_COMPARISONS = 3


class VerdictLine(NamedTuple):
    css_class: str
    word: str
    sentence: str
    flips: Statement | None
    """For a comparison's own verdict: what has the gains and losses that the items show."""


class TablePicker:
    """Hands each chart its table, and keeps the remaining ones for the end of the page."""

    def __init__(self, tables: list[TextTable], label: Callable[[str], str]) -> None:
        self.remaining, self._label = [*map(narrowest, tables)], label

    def take(self, title: str) -> TextTable | None:
        title = self._label(title)
        table = next((each for each in self.remaining if each.title == title), None)
        if table:
            self.remaining.remove(table)
        return table

    def take_against(self, baselines: Iterable[str], suffix: str) -> dict[str, TextTable]:
        """By baseline, the tables of differences whose titles end in that way."""
        found = {name: self.take(f"Against {name}{suffix}") for name in baselines}
        return {name: table for name, table in found.items() if table}


def results_html(report: Report, *, offline: bool = False) -> Markup:
    """The report's part of a page. Unless `offline`, counts link to the items behind them."""
    layout, labels = report_layout(report), VariantLabels(each.name for each in report.variants)
    label = labels.apply
    verdicts = _verdict_lines(report, layout, label)
    # Many of these would push the warnings and the charts out of sight, so they are folded.
    unmeasured = [line for line in verdicts if line.word == "unmeasured"]
    html = render(
        "parts/results",
        report=report,
        layout=layout,
        tables=TablePicker(layout.tables, label),
        verdicts=verdicts,
        unmeasured=unmeasured if len(unmeasured) > FEW_COMPARISONS else [],
        links=ReportLinks(report, label, offline=offline),
        offline=offline,
        has_many=len(report.comparisons) > FEW_COMPARISONS,
        label=label,
        labels_note=labels.note,
        mean_title=MEAN_TITLE,
        metric_of=metric_of,
        charts=charts,
        row_charts=row_charts,
        classes=classes,
        f1_by_class=narrowest(classes.f1_table(report.variants).reworded(label)),
    )
    return Markup(html)


def report_html(report: Report, flipped: Iterable[TrialView]) -> str:
    """One file, which loads nothing and runs no script. It shows the first few flipped items."""
    styles = asset("css")
    return render(
        "offline",
        job=report.job,
        results=results_html(report, offline=True),
        sample=list(islice(_flipped_pairs(report, flipped), MAX_FLIPPED_ITEMS)),
        styles=Markup(styles),
        styles_hash=b64encode(sha256(styles.encode()).digest()).decode(),
    )


def _verdict_lines(
    report: Report, layout: Layout, label: Callable[[str], str]
) -> list[VerdictLine]:
    counted = ACCURACY if report.metric == MACRO_F1 else report.metric  # as the list of items does
    statements = [] if report.tasks else report_statements(report)  # a suite has no items itself
    of_variant = {each.comparison.variant: each for each in statements if each.metric == counted}
    flips = {
        label(each.sentence): of_variant.get(each.comparison.variant)
        for each in statements
        if each.found is each.comparison
    }
    missed = {
        label(each.sentence): "not shown" if each.requirement.met is None else "missed"
        for each in requirement_checks(report)
    }
    lines = [
        VerdictLine(verdict, missed.get(sentence, verdict), sentence, flips.get(sentence))
        for verdict, sentence in layout.verdicts
    ]
    if len(report.comparisons) > FEW_COMPARISONS:  # or the measured would be lost among the others
        lines.sort(key=lambda line: line.word == "unmeasured")
    return lines


def _flipped_pairs(report: Report, trials: Iterable[TrialView]) -> Iterator[tuple[TrialView, ...]]:
    """For each item, a baseline's and a variant's trials on the seed where they differ most."""
    metric = report.metric
    is_pairwise = any(
        m.name == metric and m.wins is not None for each in report.comparisons for m in each.metrics
    )

    def rank(pair: tuple[TrialView, TrialView]) -> tuple[bool, bool, float]:
        old, new = TIE if is_pairwise else _value(metric, pair[0]), _value(metric, pair[1])
        gap = abs((new or 0) - (old or 0))
        if metric == FIELD_ACCURACY:
            gap += abs(len(pair[0].failed_fields or ()) - len(pair[1].failed_fields or ()))
        return gap > 0, old is not None and new is not None, gap

    for _, item_trials in groupby(trials, lambda trial: trial.item_id):
        by_run = {(trial.variant, trial.seed): trial for trial in item_trials}
        pairs = [
            (by_run[each.baseline, seed], by_run[each.variant, seed])
            for each in report.comparisons
            for seed in report.job.seeds
        ]
        yield max(pairs, key=rank)


def _value(metric: str, trial: TrialView) -> float | None:
    """Its score if the metric is a check, or else whether it is right. None for an error."""
    if metric in trial.scores:
        return trial.scores[metric]
    return None if trial.outcome is Outcome.ERROR else float(trial.outcome is Outcome.CORRECT)
