"""What a report says of one judge beside people's labels."""

from typing import NamedTuple

from runband.models.report import Report
from runband.report.formatting import count, join_names
from runband.report.labels import VariantLabels
from runband.report.metric_tables import people
from runband.report.tables import TextTable, drop_empty_columns


class AgreementTables(NamedTuple):
    tables: list[TextTable]
    caveats: list[str]
    note: str
    """What the variants' short names leave out."""


def agreement_of(report: Report, check: str) -> AgreementTables:
    labels, own = VariantLabels(each.name for each in report.variants), _narrowed(report, check)

    def shortened(text: str) -> str:
        return labels.apply(text.removeprefix(f"{check}: "))

    found = (drop_empty_columns(each).reworded(shortened) for each in people(own) if each.rows)
    tables = [each._replace(header=("variant", *each.header[1:])) for each in found]
    return AgreementTables(tables, [*map(labels.apply, _caveats(own, check))], labels.note)


def _narrowed(report: Report, check: str) -> Report:
    narrowed = report.model_copy(deep=True)
    for variant in narrowed.variants:
        variant.metrics = [each for each in variant.metrics if each.name == check]
    for comparison in narrowed.comparisons:
        comparison.metrics = [each for each in comparison.metrics if each.name == check]
    return narrowed


def _caveats(report: Report, check: str) -> list[str]:
    from runband.report.metric_warnings import judge_warnings

    # Only the report knows whose labels look like no random sample, so its own warnings decide.
    possible = judge_warnings(report, [], [(each.name, check) for each in report.variants])
    caveats = [each for each in possible if each in report.warnings]
    metrics = [(variant.name, each) for variant in report.variants for each in variant.metrics]
    if lacking := [name for name, each in metrics if each.value is not None and not each.human]:
        caveats.append(f"No trial of {join_names(lacking)} has a label yet. Label more.")
    if errors := sum(each.errors for _, each in metrics):
        caveats.append(
            f"The reply or the judge failed in {count(errors, 'trial')}, which cannot be drawn."
        )
    if report.job.status != "succeeded":
        caveats.append("The job did not finish, so these figures cover only its finished items.")
    return caveats
