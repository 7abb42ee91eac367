"""The tables that compare variants: differences, frontier, voting, escalation and savings."""

from collections.abc import Iterator, Sequence

from runband.models.report import Comparison, Frontier, Report, VariantReport
from runband.report.formatting import (
    MEAN_SCORE,
    amount,
    dollars,
    duration,
    format_p,
    interval_heading,
    is_range,
    join_names,
    percent,
    points,
    span,
)
from runband.report.tables import TextTable

MAX_SPEND_RATIO = 1.25
"""Past this ratio, a vote cannot be said to have spent the same."""


def differences(
    title: str, comparisons: Sequence[Comparison], confidence: float | None = None
) -> TextTable:
    interval = interval_heading(confidence)
    header = "variant", "points", interval, "gained", "lost", "p", "$/extra correct"
    rows = [
        (
            each.variant
            if each.metric in ("accuracy", MEAN_SCORE)
            else f"{each.metric}: {each.variant}",
            points(each.difference, signed=True),
            span(each.interval, signed=True),
            amount(each.gained),
            amount(each.lost),
            format_p(each.p_value),
            dollars(each.cost_per_extra_correct_usd),
        )
        for each in comparisons
    ]
    has_errors = any(is_range(each.difference_bounds) for each in comparisons)
    note = "Points and p are on the trials that both scored. The interval allows for the errors."
    notes = [note] * has_errors
    if any(each.metric == "macro_f1" for each in comparisons):
        notes.append(
            "Gained and lost count the items that raise and lower macro F1, in which one of a "
            "rare class weighs more. So they can differ from those on accuracy."
        )
    return TextTable(title, header, rows, " ".join(notes))


def frontier_table(
    frontier: Frontier, has_errors: bool = False, metric: str = "accuracy"
) -> TextTable:
    usd = frontier.unit == "usd"
    rows = [
        (
            each.variant,
            percent(each.accuracy),
            dollars(each.cost) if usd else amount(each.cost, 1),
            duration(each.seconds.p50 if each.seconds and each.seconds.p95 else None),
            duration(each.seconds.p95 if each.seconds and each.seconds.p95 else None),
        )
        for each in frontier.points
    ]
    header = "variant", metric, f"{'$' if usd else frontier.unit}/trial", "p50", "p95"
    sentences = [_leader(frontier, metric), *_cheaper(frontier)]
    if frontier.left_out:
        left_out = join_names(frontier.left_out)
        sentences.insert(0, f"Left out, as not shown to meet the requirements: {left_out}.")
    if has_errors:
        sentences.append(f"Here errors count as {'wrong' if metric == 'accuracy' else 0}.")
    return TextTable("Frontier", header, rows, " ".join(sentences))


def _leader(frontier: Frontier, metric: str) -> str:
    variant = "other variant" if frontier.left_out else "variant"
    if not frontier.points[-1].accuracy:
        return f"No {variant} {'got anything right' if metric == 'accuracy' else 'scored above 0'}."
    if frontier.contenders is None:  # a report that release 0.1.0 stored
        return f"No variant scored higher than {frontier.best}."
    if frontier.contenders:
        others = join_names(frontier.contenders)
        highest = f"No {variant} scored higher than {frontier.best}"
        return f"{highest}, but it is not shown to beat {others}."
    lead = "is the most accurate" if metric == "accuracy" else f"scores highest on {metric}"
    return f"{frontier.best} {lead}{' of the rest' if frontier.left_out else ''}."


def _cheaper(frontier: Frontier) -> Iterator[str]:
    if not frontier.points[-1].accuracy:
        return
    if frontier.cheapest == frontier.best:
        has_cheaper = len(frontier.points) > 1
        none = "None of them is cheaper." if frontier.left_out else "None is cheaper."
        yield "No cheaper variant is shown to be as good." if has_cheaper else none
        return
    if frontier.contenders is not None:
        yield f"{frontier.cheapest} is the cheapest that is as good, within the margin."
    yield (
        f"{frontier.cheapest} takes {percent(frontier.cost_ratio)} of the "
        f"{'cost' if frontier.unit == 'usd' else frontier.unit}, and could be up to "
        f"{points(frontier.could_be_worse_by)} points worse."
    )


def against_voting(variants: Sequence[VariantReport]) -> TextTable:
    matched = [(each.name, each.against_voting) for each in variants if each.against_voting]
    rows = [
        (
            name,
            f"{vote.samples:,} of {vote.vote}",
            percent(vote.accuracy),
            points(vote.difference, signed=True),
            span(vote.interval, signed=True),
            vote.verdict,
        )
        for name, vote in matched
    ]
    notes = [
        f"{name} takes {vote.spend_ratio:,.1f}x the {vote.unit} of those samples."
        for name, vote in matched
        if not 1 / MAX_SPEND_RATIO <= vote.spend_ratio <= MAX_SPEND_RATIO
    ]
    models = {each.name: each.model for each in variants}
    notes += [
        f"{name} asks {models[name]} and {vote.vote} asks {models[vote.vote]}, so their "
        "difference may be the models' and not the methods'."
        for name, vote in matched
        if models[name] != models[vote.vote]
    ]
    units = " or ".join(dict.fromkeys(vote.unit for _, vote in matched))
    header = "variant", "samples", "their accuracy", "points", "95% interval", "verdict"
    return TextTable(f"Against voting at the same {units}", header, rows, " ".join(notes))


def savings(report: Report) -> TextTable:
    header, stop = ("", "share", "items", "calls", "tokens", "cost"), report.stop_early
    if stop is None or not stop.stopped:
        return TextTable("", header, [])
    amounts = map(amount, (stop.items_saved, stop.calls_saved, stop.tokens_saved))
    row = "saved", percent(stop.share_saved), *amounts, dollars(stop.cost_saved_usd)
    return TextTable("Stopped early", header, [row], "At the price of the items that were asked.")


def escalation(variants: Sequence[VariantReport]) -> TextTable:
    split = [(each.name, each.escalation) for each in variants if each.escalation]
    rows = [
        (name, *map(percent, (each.share, each.accuracy_escalated, each.accuracy_kept)))
        for name, each in split
    ]
    action = " or ".join(dict.fromkeys(each.action for _, each in split))
    return TextTable("Escalation", ("variant", action, "their accuracy", "the others'"), rows)
