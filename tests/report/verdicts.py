"""The sentence for each comparison's own verdict."""

from runband.report.sentences import comparison_statements, report_statements


def report_verdicts(report):
    return [each.sentence for each in report_statements(report) if each.is_main]


def comparison_verdicts(jobs):
    return [each.sentence for each in comparison_statements(jobs) if each.is_main]
