"""Suites and sweeps in a terminal, Markdown, CSV, LaTeX and HTML."""

import csv
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from rich.cells import cell_len

from runband.report.build import build_report
from runband.report.compare import compare_jobs
from runband.report.csv_table import comparison_csv, report_csv
from runband.report.labels import VariantLabels, comparison_labels
from runband.report.latex import comparison_latex, report_latex
from runband.report.layout import report_layout
from runband.report.markdown import comparison_markdown, report_markdown
from runband.report.suite_compare import compare_suites
from runband.report.terminal import print_comparison
from runband.spec.outline import CheckOutline, Scoring
from runband.trials import Outcome, Spend
from runband_service.web.report import report_html
from tests.project import job_of, sums
from tests.report.studies import ballots, bills, right, study, task
from tests.report.test_formats import flat, shown
from tests.report.test_suites import change, night, report_of, scored_task
from tests.suites.bbh import PUBLISHED, bbh_suite

SWEPT = [f"vote[samples={n},temperature={t},max_tokens=200]" for n in (3, 5) for t in (0.3, 0.7, 1)]
SIX = {name: [right(10 + 8 * n, 50)] for n, name in enumerate(SWEPT)}


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


@pytest.mark.slow
def test_bbh_gives_the_published_counts_in_every_format(project, shared):
    printed = project.runband("run", project.write("bbh.yaml", bbh_suite(shared))).stdout
    markdown, table, latex = (
        project.runband("report", "last", "--format", each).stdout
        for each in ("markdown", "csv", "latex")
    )
    cells = {(row["task"], row["variant"]): row for row in rows_of(table)}
    for name, (_, direct, cot) in PUBLISHED.items():
        assert [cells[name, each]["correct"] for each in ("direct", "cot")] == [
            str(direct),
            str(cot),
        ]
        for text in printed, markdown, latex.replace("\\_", "_"):
            assert re.search(rf"{name}\b.*\({direct}\).*\({cot}\)", text)
    for name, verdict, mark in ("navigate", "better", "up"), ("word_sorting", "worse", "down"):
        assert cells[name, "cot"]["verdict"] == verdict
        assert all(re.search(rf"{name}\b.*\) {verdict}", text) for text in (printed, markdown))
        assert f"({PUBLISHED[name][2]})~$\\{mark}arrow$" in latex
    failed = project.runband("report", "last", "--fail-on", "worse", status=3).stderr
    assert "In task word_sorting, cot is worse" in failed


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["v[a=1,b=2]", "v[a=2,b=2]"], ["a=1", "a=2"]),
        (["plain", "v[model=x/s]", "v[model=x/l]"], ["plain", "v x/s", "v x/l"]),
        (["v[stop=[1,2],n=1]", "v[stop=[1,3],n=1]"], ["stop=[1,2]", "stop=[1,3]"]),
        (["v[p=#1]", "v[p=Be brief.]"], ["p=#1", "p=#2"]),
        (["v[p=Answer this, and show all of your work]", "v[p=Go]"], ["p=#1", "p=#2"]),
        (["v[p=Go]", "v[p=#3]"], ["p=Go", "p=#3"]),
        (["v[a=1]", "w[a=1]"], None),
        (["v a=1", "v[a=1]", "v[a=2]"], None),
    ],
)
def test_labels_say_what_differs_and_never_collide(names, labels):
    assert [VariantLabels(names).apply(each) for each in names] == (labels or names)


def test_numbered_values_are_explained():
    assert VariantLabels(["v[p=#1]", "v[p=Be brief.]"]).note.endswith(
        'count the sweep\'s values of p in the order written; p=#2 is "Be brief.".'
    )


def test_a_comparison_numbers_values_only_if_it_has_them_all():
    old, new = ({f"v[p={each}]": ["1"] for each in own} for own in (["#1", "b"], ["#1", "a", "b"]))
    assert comparison_labels(compare_jobs(study(new), study(new))).apply("v[p=b]") == "p=#3"
    assert comparison_labels(compare_jobs(study(old), study(new))).apply("v[p=b]") == "p=b"
    assert compare_jobs(study(old), study(new)).variants_left_out == ["v[p=a]"]


def test_a_swept_variant_that_shares_no_metric_is_named_and_shifts_no_number():
    def scored(*scores):
        scoring = Scoring(checks={"f1": CheckOutline(type="f1", digest="", is_number=True)})
        variants = {f"v[p={each}]": ["1"] for each in ("#1", "a", "b")}
        made = study(variants, scoring=scoring, edit=lambda t: t._replace(outcome=Outcome.SCORED))
        columns = {"f1": np.array(scores)}
        return replace(made, trials=[block._replace(scores=columns) for block in made.trials])

    jobs = compare_jobs(scored(0.5, np.nan, 0.5), scored(0.5, 0.5, 0.5))
    assert [each.variant for each in jobs.comparisons] == ["v[p=#1]", "v[p=b]"]
    assert jobs.variants_left_out == ["v[p=a]"]
    assert comparison_labels(jobs).apply("v[p=b]") == "p=b"
    assert "Not compared, since no metric scores them in both jobs: v[p=a]." in jobs.warnings


def test_a_plan_has_the_labels_and_items_takes_them(project):
    sweep = {"temperature": [0.2, 0.7], "top_p": [0.5, 1], "max_tokens": [99]}
    rows = [row | {"reply": "1"} for row in sums(2)]
    job = job_of(rows, model="replay/reply", variants={"v": {"strategy": "cot", "sweep": sweep}})
    file, label = project.write("job.yaml", job), "temperature=0.7 top_p=1"
    planned = project.runband("plan", file).stdout
    assert f"\n {label} " in planned and "sweeps of v with max_tokens=99" in flat(planned)
    project.runband("run", file)
    trials = project.json("items", "last", "--variant", label)
    assert {each["variant"] for each in trials} == {"v[temperature=0.7,top_p=1,max_tokens=99]"}
    project.runband("items", "last", "--variant", label, "--flipped")
    refused = project.runband("items", "last", "--variant", label.replace(" ", ","), status=2)
    assert f"Did you mean '{label}'?" in flat(refused.stderr)


def test_six_swept_variants_fit_80_columns_in_whole_tables():
    slices = [{"kind": f"kind-{n % 3}"} for n in range(50)]
    voted = {"votes": ballots([1], [1], [1])}
    report = build_report(study(SIX, slices=slices, edit=lambda t: t._replace(detail=voted)))
    text = shown(report)
    assert max(map(cell_len, text.splitlines())) <= 80
    assert text.count("\nsamples=5 temperature=0.7 ") >= 5 and text.count("kind-0") == 1
    assert text.count("max_tokens=200") == text.count("Voting") == 1
    assert [each.name for each in report.variants] == SWEPT
    assert [row["variant"] for row in rows_of(report_csv(report))] == SWEPT


def test_the_answer_comes_before_the_tables():
    report = build_report(bills())
    for text in shown(report), report_markdown(report):
        assert text.index("stepwise is better than previous (+57.8 points).") < text.index("band")


def test_the_lead_says_where_a_change_helps_and_hurts_and_that_it_is_partial():
    tasks = task("a", change(60, 0)), task("b", change(0, 15)), task("c", change(1, 1))
    assert report_layout(report_of(*tasks, status="running")).lead == (
        "So far, on 300 items: new is better than old (+15.0 points on the mean over tasks). "
        "new is better on a (+60.0); worse on b (-15.0); unmeasured on c."
    )


def test_the_lead_does_not_hide_a_loss_on_another_metric():
    gains = scored_task("b", 0.2, 0.8, change(0, 20, 40))
    text = report_layout(report_of(task("a", change(0, 20)), gains)).lead
    assert "new is worse on accuracy." in text
    assert text.endswith("worse on a (-20.0). On other metrics, new is worse in b.")


@pytest.mark.parametrize(("tasks", "variants"), [(9, 2), (2, 6), (9, 6)])
def test_a_suite_is_one_table_at_80_columns(tasks, variants):
    names, results = list(PUBLISHED)[:tasks], dict(list(SIX.items())[:variants])
    text = shown(report_of(*(task(name, results) for name in names)))
    table = text.split("\n\n")[2]
    assert max(map(cell_len, text.splitlines())) <= 80
    assert [table.split().count(name) for name in names] == [1] * tasks
    marks = re.findall(r"[%)] (?:better|unmeasured|[+~])(?!\S)", table)
    assert len(marks) == (tasks + 1) * (variants - 1)


@pytest.mark.parametrize(("variants", "parts"), [(6, [6]), (8, [4, 4])])
def test_numbered_variants_have_a_line_each_and_are_split_evenly(variants, parts):
    names = ["multistep_arithmetic_two", *"abcdefgh"]
    results = {f"v[temperature=0.{n}]": [right(10 - n, 10)] for n in range(variants)}
    text = shown(report_of(*(task(name, results) for name in names)))
    headings = re.findall(r"^task +\[.*", text, re.MULTILINE)
    assert [each.count("[") for each in headings] == parts
    assert "".join(f"\n[{n + 1}] temperature=0.{n}" for n in range(variants)) in text


def test_csv_and_latex_show_a_loss_on_another_metric_beside_the_figure():
    report = report_of(task("a", change(20, 0)), scored_task("b", 0.2, 0.8, change(0, 20, 40)))
    cells = {(row["task"], row["variant"]): row for row in rows_of(report_csv(report))}
    assert cells["b", "new"]["verdict"] == "better"
    assert [cells[each, "new"]["worse_on_other_metrics"] for each in "ab"] == ["", "accuracy"]
    latex = report_latex(report)
    assert r"80.0\%\dag{}~$\uparrow$" in latex
    assert "new on accuracy in task b (-50.0 points)" in latex
    assert "dag" not in report_latex(report_of(task("a", change(0, 20))))


def test_the_table_says_what_is_weighted_unknown_or_left_out():
    lossy = {"old": ["1" * 10], "new": ["1" * 9 + "e"]}
    unpriced = {"new": Spend(1, 10, 5, None, None)}
    tasks = task("mean", lossy, 3, spends=unpriced), scored_task("b", 0.2, 0.8)
    text = report_markdown(report_of(*tasks))
    assert "| variant | task mean (accuracy) | b (f1) | mean | 95% interval | cost |" in text
    assert "| new | 100.0% (90.0 to 100.0) unmeasured | 80.0% better |" in text
    assert (
        "Weights in the mean: mean 75.0%, b 25.0%. The cost of new in dollars is unknown." in text
    )


def test_a_suite_with_no_outcome_can_be_shown():
    empty = {"old": [".."], "new": [".."]}
    report = report_of(task("a", empty), task("b", empty), status="queued")
    for text in (
        shown(report),
        report_markdown(report),
        report_latex(report),
        report_html(report, ()),
    ):
        assert "There is no mean yet" in flat(text)
    assert {row["value"] for row in rows_of(report_csv(report))} == {""}


def test_names_stay_text_in_csv_latex_and_html():
    name = "=1+1 & \\input{x} 5% <b>_#$~^"
    variants = {"[old]": ["0" * 20], name: ["1" * 20]}
    report = report_of(task(name, variants), task("b", variants), name=name, warnings=["a\n\\b"])
    assert [rows_of(report_csv(report))[1][key] for key in ("task", "variant")] == [f"'{name}"] * 2
    latex = report_latex(report)
    escaped = (
        r"=1+1 \& \textbackslash{}input\{x\} 5\% \textless{}b\textgreater{}\_\#\$"
        r"\textasciitilde{}\textasciicircum{}"
    )
    assert latex.count(escaped) == 3 and "\\input" not in latex and "\n{[}old{]} & " in latex
    assert {
        len(re.findall(r"(?<!\\)&", row)) for row in latex.splitlines() if row.endswith(r"\\")
    } == {5}
    page = report_html(report, ())
    assert "<b>_#" not in page and len(re.findall('<td[^>]*><span class="pill better">', page)) == 3


def test_an_ordinary_job_as_csv_and_latex():
    report = build_report(bills())
    old, new = rows_of(report_csv(report))
    assert (old["scope"], old["verdict"], old["cost_usd"], new["verdict"]) == (
        "job",
        "",
        "",
        "better",
    )
    assert float(new["difference"]) == report.comparisons[0].difference
    assert r"stepwise & 90.6\% & 1.7 & " in report_latex(report)
    assert r"$+57.8$~$\uparrow$" in report_latex(report)


def test_comparisons_in_every_format():
    jobs = compare_jobs(study({"v": [right(80, 100)]}), study({"v": [right(60, 100)]}))
    suites = compare_suites(night(a=80, b=50), night(a=60, b=50))
    for found in jobs, suites:
        assert rows_of(comparison_csv(found))[0]["difference"] == "-0.2"
        assert r"$-20.0$~$\downarrow$" in comparison_latex(found)
    assert "| a | -20.0 worse |" in comparison_markdown(suites)
    assert "In task a, v is worse in the new job" in flat(shown(suites, show=print_comparison))
