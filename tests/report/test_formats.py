import io
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len
from rich.console import Console

from runband.report.build import build_report
from runband.report.compare import compare_jobs
from runband.report.formatting import dollars, percent, points
from runband.report.layout import report_layout
from runband.report.markdown import comparison_markdown, report_markdown
from runband.report.study import VariantInfo
from runband.report.terminal import print_comparison, print_report
from runband.text import printable
from runband.trials import Spend
from tests.report.studies import ballots, bills, right, study
from tests.report.verdicts import report_verdicts

AWKWARD = [
    "[bold red]x[/] [/oops] :smile:",
    "\x1b[2Ja\x9bb\r\nc\u202e",
    "<b>x</b> &amp; | `y` *z* _w_ ~~v~~ \\",
    "![i](//x) [l](y) <mailto:a>",
    "# h",
    "- item",
    "1. item",
    "> quote",
]


def shown(document, width=80, show=print_report):
    console = Console(file=io.StringIO(), width=width, color_system=None)
    show(document, console)
    return console.file.getvalue()


def flat(text):
    return " ".join(text.split())


def everywhere(text):
    def detail(trial):
        votes = ballots([1], [1], [1])
        return trial._replace(detail={"fields": {text: True}, "error": text, "votes": votes})

    variants = {"a": ["10e"], text: ["111"]}
    slices = [{text: text}] * 3
    return build_report(study(variants, name=text, warnings=[text], slices=slices, edit=detail))


def test_both_formats_end_in_the_verdict():
    sentence = (
        "stepwise is better: +57.8 points, far outside the 6.7-point band; "
        "1.8x the tokens, and 34% fewer per correct answer."
    )
    report = build_report(bills())
    assert flat(shown(report)).endswith(sentence)
    assert "previous 32.8% 6.7 22.5 to 45.1 222.7" in flat(shown(report))
    assert "$" not in shown(report)
    assert report_markdown(report).endswith(f"\n{sentence}\n")
    assert "| previous | 32.8% | 6.7 | 22.5 to 45.1 | 222.7 |" in report_markdown(report)


@pytest.mark.parametrize(
    ("correct", "spend", "expected"),
    [
        ([(30,), (10,)], Spend(1, None), "b is worse: -50.0 points, by the paired test alone"),
        ([(30, 30), (0, 0)], Spend(1, 1, 2), "outside the 0.0-point band; 0.2x the tokens."),
        ([(10, 18), (30, 30)], Spend(1, 150), ", outside the 20.0-point band; 10.0x the tokens"),
        ([(10, 10), (30, 30)], Spend(1, 150), "and 3.3x as many per correct answer."),
        ([(20, 20), (20, 20)], Spend(1, 15), "b is unmeasured: 0.0 points; 1.0x the tokens, and a"),
        ([(20, 20), (25, 25)], Spend(1, 30), "60% more per correct answer. The difference is out"),
        ([(20, 20), (25, 25)], Spend(1, 30), "It is as good, within the margin."),
    ],
)
def test_sentences(correct, spend, expected):
    variants = {
        name: [right(n, 40) for n in runs] for name, runs in zip("ab", correct, strict=True)
    }
    [sentence] = report_verdicts(build_report(study(variants, spends={"b": spend})))
    assert expected in sentence


def test_sentences_name_the_baseline_when_there_are_several():
    infos = [
        VariantInfo(n, "raw", "lab/m", base)
        for n, base in zip("abc", [None, "a", "b"], strict=True)
    ]
    variants = {"a": ["0" * 9], "b": ["1" * 9], "c": ["1" * 9]}
    first, second = report_verdicts(build_report(study(variants, arms=infos)))
    assert first.startswith("b is better than a: ")
    assert second.startswith("c is unmeasured against b: ")


def test_a_job_comparison_in_both_formats():
    jobs = compare_jobs(study({"a": [right(30, 40)]}), study({"a": [right(10, 40)]}))
    for text in flat(shown(jobs, show=print_comparison)), comparison_markdown(jobs):
        assert "40 shared items" in text
        assert "a is worse in the new job: -50.0 points" in text


def test_a_job_without_trials_can_be_shown():
    report = build_report(study({"a": [".."], "b": [".."]}))
    assert "no accuracy yet" in flat(shown(report))
    assert "| a | - |" in report_markdown(report)


@pytest.mark.parametrize("width", [40, 80, 120])
def test_no_figure_is_cut_however_wide_the_report(width):
    names = [f"{'長い名前' * n}vote[temperature=0.{n}]" for n in range(9)]
    spends = dict.fromkeys(names, Spend(10**6, 123_456_789_012, 10**9, 98_765.43, 1e-7))
    variants = {name: [right(n + 1, 10), right(n, 10)] for n, name in enumerate(names)}
    report = build_report(study(variants, spends=spends, slices=[{"k": "v" * 500}] * 10))
    text = shown(report, width)
    assert max(map(cell_len, text.splitlines())) <= width
    figures = [cell for table in report_layout(report).tables for r in table.rows for cell in r[1:]]
    assert "2,469,135,780,240" in figures
    assert [cell for cell in figures if cell not in text] == []


def test_a_column_of_many_values_keeps_the_table_short():
    slices = [{"user": "regular" if n % 2 else f"u{n}"} for n in range(2000)]
    report = build_report(study({"a": [right(900, 2000)]}, slices=slices))
    assert len(report.variants[0].slices) == 1001
    assert len(shown(report).splitlines()) < 30
    assert "regular 1,000 45.0%" in flat(shown(report))
    assert "The 12 largest of 1,001." in shown(report)


def test_a_long_vote_keeps_the_table_short():
    def vote(trial):
        votes = ballots([1] * 90, [trial.position + 1] * 90, range(1, 91))
        return trial._replace(detail={"votes": votes})

    text = shown(build_report(study({"a": ["1" * 90]}, edit=vote)))
    assert "90 100.0% 90.0x 0" in flat(text)
    assert "81% to 100% 18 100.0%" in flat(text)
    assert len(text.splitlines()) < 35


@pytest.mark.parametrize("text", AWKWARD)
def test_users_text_stays_text_in_a_terminal(text):
    output = shown(everywhere(text), width=200)
    assert output.replace("\n", "").isprintable()
    assert output.splitlines()[0] == printable(text)
    assert f"Warning: {printable(text)}" in output


@pytest.mark.parametrize("text", AWKWARD)
def test_users_text_stays_text_in_markdown(text):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens, plain = (parser.parse(report_markdown(everywhere(each))) for each in (text, "b"))
    assert [token.type for token in tokens] == [token.type for token in plain]
    spans = [child for token in tokens for child in token.children or []]
    assert {span.type for span in spans} == {"text"}
    assert spans[0].content == printable(text)


def test_printable_keeps_ordinary_text():
    assert printable("Şu 👩‍👩‍👧 \\n\n\x1b\ud800") == "Şu 👩‍👩‍👧 \\n\\n\\x1b\\ud800"


def test_small_figures_are_not_rounded_to_nothing():
    assert [points(0.0003, signed=True), percent(0.99998)] == ["+0.03", "99.998%"]
    assert [dollars(0.00028), dollars(0.5), dollars(-1234.5)] == ["$0.00028", "$0.50", "-$1,234.50"]


def test_showing_a_stored_report_does_not_load_numpy():
    modules = "sys, runband.report.terminal, runband.report.markdown"
    code = f"import {modules}; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
