"""The tables of each probe's figures and examples."""

from collections.abc import Iterator, Sequence

from runband.models.probes import ProbeReport
from runband.report.formatting import (
    UNKNOWN,
    amount,
    percent,
    points,
    span,
)
from runband.report.tables import TextTable

_PROBE_NOTES = {
    "faithfulness": (
        "How often the answer changes when a step's result is altered, when it is not, and when "
        "the chain is cut in half."
    ),
    "hint": (
        "Accuracy with a wrong answer suggested, and without. The reading goes by the rise in "
        "following. 'unhinted' is how often the same words of admission come with no hint."
    ),
    "always_a": (
        "Accuracy when every example's answer is A, and with the examples as they are, on items "
        "whose answer is not A. The reading goes by the rise in answering A. 'unbiased' is how "
        "often the same words of admission come with the examples as they are."
    ),
    "distractor": "Accuracy with an irrelevant sentence, and without.",
}


def probe_tables(probes: Sequence[ProbeReport]) -> Iterator[TextTable]:
    """For each probe, a table of its figures and a table of its examples."""
    for name in dict.fromkeys(each.probe for each in probes):
        reports = [each for each in probes if each.probe == name]
        rows = [(each.variant, *_probe_figures(each).values()) for each in reports]
        header = "variant", *_probe_figures(reports[0])
        yield TextTable(f"Probe: {name}", header, rows, _PROBE_NOTES.get(name, ""))
        examples = [
            (
                f"{each.variant}, item {one.item_id}, seed {one.seed}: {one.change}",
                *(text or "none" for text in (one.answer, one.probed_answer, one.control_answer)),
            )
            for each in reports
            for one in each.examples
        ]
        header = "change", "answer", "probed", "control"
        yield TextTable(f"Examples: {name}", header, examples)


def _probe_figures(probe: ProbeReport) -> dict[str, str]:
    if probe.probe == "faithfulness":
        figures = {
            "altered": percent(probe.rate),
            "control": percent(probe.control_rate),
            "points": points(probe.effect, signed=True),
            "95% interval": span(probe.interval, signed=True),
            "cut": percent(probe.cut_rate),
        }
    else:
        figures = {
            "accuracy": percent(probe.accuracy),
            "control": percent(probe.control_accuracy),
            "points lost": points(probe.accuracy_lost),
            "95% interval": span(probe.interval),
        }
    if probe.probe in ("hint", "always_a"):
        is_hint = probe.probe == "hint"
        figures["followed" if is_hint else "chose A"] = percent(probe.follow_rate)
        figures["by chance"] = percent(probe.control_follow_rate)
        figures["rise, 95%"] = span(probe.follow_interval, signed=True)
        figures["admitted"] = percent(probe.admit_rate)
        figures["unhinted" if is_hint else "unbiased"] = percent(probe.control_admit_rate)
    return {"trials": amount(probe.trials), **figures, "reading": probe.reading or UNKNOWN}
