"""Writes verdicts as JUnit XML, which CI systems show as tests."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple
from xml.etree import ElementTree as xml

from runband.models.report import VariantReport
from runband.report.fail_on import FailOn
from runband.report.formatting import bounded_percent, points
from runband.report.gate import Gate, requirement_checks
from runband.report.sentences import task_prefix
from runband.report.total import total_sentence
from runband.text import printable

_NOT_XML = re.compile("[\ufffe\uffff]")  # those that `printable` lets through


class _Problem(NamedTuple):
    tag: Literal["failure", "error"]
    kind: str
    message: str


class _Case(NamedTuple):
    name: str
    output: list[str]
    problem: _Problem | None


def junit(gate: Gate, fail_on: FailOn) -> str:
    """The XML, with cases for the job's completeness, its verdicts and its requirements."""
    job, cases = gate.report.job, list(_cases(gate, fail_on))
    tags = [case.problem.tag for case in cases if case.problem]
    seconds = (job.finished_at - job.created_at).total_seconds() if job.finished_at else 0
    totals = {
        "name": _text(job.name),
        "tests": str(len(cases)),
        "failures": str(tags.count("failure")),
        "errors": str(tags.count("error")),
        "time": f"{max(0, seconds):.3f}",
    }
    root = xml.Element("testsuites", totals)
    suite = xml.SubElement(root, "testsuite", totals, skipped="0")
    for name, output, problem in cases:
        element = xml.SubElement(suite, "testcase", classname=totals["name"], name=_text(name))
        if problem:
            message = _text(problem.message)
            xml.SubElement(element, problem.tag, message=message, type=problem.kind).text = message
        xml.SubElement(element, "system-out").text = "\n".join(map(_text, output))
    xml.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{xml.tostring(root, encoding="unicode")}\n'


def _cases(gate: Gate, fail_on: FailOn) -> Iterator[_Case]:
    report, doubt = gate.report, gate.why_incomplete(fail_on)
    figures = [line for variant in report.variants for line in _figures(variant)]
    for task in report.tasks:
        figures += [
            task_prefix(task.name) + line for each in task.variants for line in _figures(each)
        ]
    warnings = [*report.warnings, *(gate.against.warnings if gate.against else ())]
    output = [f"Job {report.job.id}", *figures, total_sentence(report), *dict.fromkeys(warnings)]
    problem = _Problem("error", "incomplete", doubt) if doubt else None
    yield _Case("the job can be judged", output, problem)
    for check in gate.checks():
        failure = _Problem("failure", fail_on.value, check.sentence)
        yield _Case(check.name, [check.sentence], failure if check.fails(fail_on) else None)
    for each in requirement_checks(report):
        met, name = each.requirement.met, each.requirement.name
        problem = _Problem("error" if met is None else "failure", "requirement", each.sentence)
        title = f"{each.variant} meets the requirement on {name}"
        title += f" in task {each.task}" if each.task else ""
        yield _Case(title, [each.sentence], None if met else problem)


def _figures(variant: VariantReport) -> Iterator[str]:
    figures = [(each.name, each.value, each.bounds, each.band) for each in variant.metrics]
    released = "accuracy", variant.accuracy, variant.accuracy_bounds, variant.band
    for name, value, bounds, band in figures or [released]:
        yield f"{variant.name}: {name} {bounded_percent(value, bounds)}, band {points(band)}"


def _text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text))
