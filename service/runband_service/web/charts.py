"""Draws a report's charts of two axes."""

from collections.abc import Sequence

from markupsafe import Markup

from runband.checks.judge import TIE
from runband.models.report import Frontier, Report, Voting
from runband.report.formatting import amount, count, dollars, percent
from runband.report.labels import VariantLabels
from runband.report.metric_tables import metric_of
from runband_service.web.plot import Plot, Scale, colour
from runband_service.web.standing import metric_title

HEIGHT = 220
MAX_LABEL_LENGTH = 20
"""A point with a longer name is labelled by why it matters, and the text above names it."""
MIN_SPAN = 0.05
"""The narrowest range of an axis of shares, so that a tiny difference does not fill a chart."""


def as_percent(share: float) -> str:
    return f"{share * 100:g}%"


def as_number(value: float) -> str:
    return f"{value / 1000:,.3g}k" if 1000 <= value < 999_500 else f"{value:,.4g}"


def share_scale(values: Sequence[float | None]) -> Scale:
    return Scale.padded(values, MIN_SPAN, limit=1)


def band_bounds(accuracy: float, band: float | None) -> tuple[float, float]:
    """The ends of a band centred on the accuracy, shifted to stay between 0 and 1."""
    width = band or 0
    low = min(max(0, accuracy - width / 2), 1 - width)
    return low, low + width


def frontier(report: Report, best: Frontier) -> Markup:
    on_frontier = {point.variant: point.cost for point in best.points}
    costs = _trial_costs(report, best.unit) | on_frontier
    formatter = dollars if best.unit == "usd" else as_number
    least = _least_scores(report) | {point.variant: point.accuracy for point in best.points}
    y = share_scale([least.get(name) for name in costs])
    title = f"{metric_title(report.metric)} against the cost of a trial"
    plot = Plot(title, Scale.from_zero(costs.values()), y, HEIGHT)
    plot.left_axis(as_percent)
    plot.bottom_axis(formatter)
    plot.line(plot.group("guide"), [(point.cost, point.accuracy) for point in best.points])
    labels = VariantLabels(each.name for each in report.variants)
    # In a tie the dot drawn last is seen, so that is the one with the label.
    ranked = sorted(enumerate(report.variants), key=lambda each: each[1].name in on_frontier)
    for index, each in ranked:
        if each.name in least and each.name in costs:
            score, cost = least[each.name], costs[each.name]
            tooltip = f"{each.name}: {percent(score)} for {formatter(cost)}"
            if each.name in best.left_out:
                tooltip += ", and not shown to meet the requirements"
            kind = colour(index) if each.name in on_frontier else f"{colour(index)} dominated"
            dot = plot.group(kind, tooltip)
            plot.dots(dot, [(cost, score)], 6)
            if each.name in (best.best, best.cheapest):
                label = labels.apply(each.name)
                role = "highest" if each.name == best.best else "cheapest as good"
                plot.label(dot, cost, score, label if len(label) <= MAX_LABEL_LENGTH else role)
    return plot.svg()


def _least_scores(report: Report) -> dict[str, float]:
    """Each variant's value on the job's metric, with errors counted as 0 as on the frontier."""
    figures = {each.name: metric_of(each, report.metric) for each in report.variants}
    least = {n: (f.bounds or [f.value])[0] for n, f in figures.items() if f.value is not None}
    for comparison in report.comparisons:
        for each in comparison.metrics:
            if each.name == report.metric and each.wins is not None and each.difference_bounds:
                least[comparison.variant] = TIE + each.difference_bounds[0]
                least.setdefault(comparison.baseline, TIE)
    return least


def _trial_costs(report: Report, unit: str) -> dict[str, float]:
    """Each variant's cost per trial; empty if unfinished items inflate the totals."""
    skipped = report.stop_early.items_saved if report.stop_early else 0
    if report.job.items_finished + skipped < report.job.items:
        return {}
    costs = {}
    for each in report.variants:
        tokens = (each.input_tokens or 0) + (each.output_tokens or 0)
        total = {"usd": each.cost_usd or 0, "tokens": tokens, "calls": each.calls}[unit]
        trials = report.job.items_finished * len(report.job.seeds)
        if counted := trials - each.outcomes.error:
            costs[each.name] = total / counted
    return costs


def voting_curve(voting: Voting, index: int) -> Markup:
    curve = [(each, each.accuracy) for each in voting.curve if each.accuracy is not None]
    spans = [(each.samples - 1, *band_bounds(accuracy, each.band)) for each, accuracy in curve]
    samples = len(voting.curve)
    ceiling = [(each.samples - 1, each.any_correct) for each in voting.curve]
    y = share_scale([end for _, *ends in (*spans, *ceiling) for end in ends])
    plot = Plot("Accuracy by the number of samples that vote", Scale.ordinal(samples), y, HEIGHT)
    plot.left_axis(as_percent)
    plot.bottom_axis(lambda step: amount(step + 1), range(0, samples, -(-samples // 6)))
    plot.line(plot.group("guide"), ceiling)
    marks = plot.group(colour(index))
    plot.ribbon(marks, spans)
    plot.line(marks, [(each.samples - 1, accuracy) for each, accuracy in curve])
    for each, accuracy in curve[:: 1 + samples // 50]:
        dot = plot.group(colour(index), f"{count(each.samples, 'sample')}: {percent(accuracy)}")
        plot.dots(dot, [(each.samples - 1, accuracy)])
    return plot.svg()


def calibration(voting: Voting, index: int) -> Markup:
    """Accuracy against the vote's agreement. A dot's area shows its number of trials."""
    plot = Plot("Accuracy by agreement", share_scale([0, 1]), share_scale([0, 1]), HEIGHT)
    plot.left_axis(as_percent)
    plot.bottom_axis(as_percent)
    plot.line(plot.group("guide"), [(0, 0), (1, 1)])
    most = max((each.trials for each in voting.calibration), default=1)
    for each in voting.calibration:
        tooltip = f"{count(each.trials, 'trial')} at {each.agreement:.0%}: {percent(each.accuracy)}"
        radius = round(3.5 + 7 * (each.trials / most) ** 0.5, 1)
        plot.dots(plot.group(colour(index), tooltip), [(each.agreement, each.accuracy)], radius)
    return plot.svg()
