"""Whole jobs with checks: outcomes, errors, resume, the cache, metrics and requirements."""

import time
from contextlib import closing

import pytest

import runband
from runband.embedded import Embedded
from runband.errors import InputError
from runband.jobs.service import parse_job
from runband.report.markdown import report_markdown
from tests.checks.judges import Judge, by_name, longer, part, replaying
from tests.project import figures, job_of, sums, trials_of

pytestmark = pytest.mark.usefixtures("project")

POLITE = {"type": "contains", "value": "please"}
SHORT = {"type": "length", "max_words": 2}
OVERLAP = {"type": "f1", "target": "ideal_reply"}
ROWS = [
    {"input": f"Q{n}", "ideal_reply": "please wait", "said": said}
    for n, said in enumerate(["please wait", "wait", "please do wait", ""])
]


def judged(judge, **options):
    return {"type": "judge", "model": judge, "rubric": "Be kind.", **options}


def outcomes():
    return [trial.outcome for trial in trials_of()]


def test_without_an_answer_a_trial_must_pass_every_check_that_passes_or_fails():
    report = runband.run(
        replaying(ROWS, "said", checks={"f1": OVERLAP, "polite": POLITE, "short": SHORT})
    )
    assert outcomes() == ["correct", "wrong", "wrong", "wrong"]
    values = {each.name: each.value for each in report.variants[0].metrics}
    assert values == pytest.approx(
        {"accuracy": 0.25, "f1": (1 + 2 / 3 + 0.8) / 4, "polite": 0.5, "short": 0.75}
    )
    assert report.metric == "accuracy"
    assert any("the reply was empty" in each for each in report.warnings)


def test_with_only_numbers_there_is_no_accuracy():
    report = runband.run(replaying(ROWS, "said", checks={"f1": OVERLAP}))
    (variant,) = report.variants
    assert outcomes() == ["scored"] * 4
    assert (report.metric, variant.accuracy, variant.accuracy_bounds, variant.interval) == (
        "f1",
        None,
        None,
        None,
    )
    assert "accuracy" not in report_markdown(report)


def test_with_an_answer_checks_have_no_say_in_the_outcome():
    rows = [{"input": "1 + 1?", "target": 2, "said": "It is 2."}]
    checks = {"polite": POLITE, "kind": judged(Judge(lambda _: None))}
    (variant,) = runband.run(replaying(rows, "said", answer="number", checks=checks)).variants
    assert [(m.value, m.errors) for m in variant.metrics] == [(1, 0), (0, 0), (None, 1)]


def test_columns_that_could_be_a_target_are_no_fault_unless_one_is_read():
    rows = [{"input": "Hi", "answer": "a", "label": "b", "output": "c", "expected": "d"}]
    assert runband.run(replaying(rows, "answer", checks={"short": SHORT})).variants[0].accuracy == 1
    with pytest.raises(InputError, match="several columns could be the target"):
        runband.run(replaying(rows, "answer", checks={"same": "exact_match"}))
    with pytest.raises(InputError, match="would be their own targets"):
        runband.run(
            replaying([{"input": "Hi", "answer": "a"}], "answer", checks={"same": "exact_match"})
        )


def test_resume_pays_again_only_for_the_grading_that_failed():
    steady, flaky = (
        Judge(lambda _: "correct"),
        Judge(lambda m: None if part(m, "response") == "wait" else "correct"),
    )
    compare = Judge(lambda m: None if part(m, "response_A") == "wait" else longer(m))
    checks = {
        "steady": judged(steady),
        "flaky": judged(flaky),
        "longer": {"type": "pairwise", "model": compare},
    }
    with closing(Embedded()) as embedded:
        report = embedded.run(replaying(ROWS, "ideal_reply", "said", checks=checks))
        assert [m.errors for m in report.variants[1].metrics] == [1, 0, 1, 1]
        assert by_name(report.variants[1])["flaky"].bounds == (0.75, 1)
        assert [len(each.seen) for each in (steady, flaky, compare)] == [8, 8, 8]
        flaky.decide, compare.decide = steady.decide, longer
        report = embedded.wait(embedded.resume(report.job.id).id)
    assert [m.errors for m in report.variants[1].metrics] == [0] * 4
    assert [len(each.seen) for each in (steady, flaky, compare)] == [8, 9, 9]
    assert report.variants[1].judge.calls == 16


def test_a_baseline_that_failed_is_no_win_and_is_compared_once_it_is_resumed():
    broken = {"Q1"}

    def old(messages):
        assert messages[0]["content"] not in broken
        return "x"

    job = replaying(
        ROWS[:3],
        "old",
        "said",
        errors="wrong",
        checks={"longer": {"type": "pairwise", "model": Judge(longer)}},
    )
    job["variants"]["old"]["model"] = old
    with closing(Embedded()) as embedded:
        (found,) = embedded.run(job).comparisons[0].metrics
        assert (found.wins, found.losses, found.items_judged) == (2, 0, 2)
        broken.clear()
        assert embedded.wait(embedded.resume("last").id).comparisons[0].metrics[0].wins == 3


@pytest.mark.slow
def test_a_job_that_pauses_at_its_budget_ends_as_one_that_never_did(project, lab):
    provider = lab()
    project.write("paused_judges.py", "from tests.checks.judges import *\njudge = Judge(longer)\n")
    checks = {"longer": {"type": "pairwise", "model": "python/paused_judges:judge"}, "short": SHORT}
    variants = {"direct": {"strategy": "direct"}, "stepwise": {"strategy": "cot"}}
    job = job_of(sums(60), checks=checks, variants=variants, seeds=2)
    with closing(Embedded()) as embedded:
        report = embedded.run(job | {"budget": {"calls": 151}})
        assert report.job.status == "paused"
        resumed = embedded.wait(embedded.resume("last", {"calls": 480}).id)
        assert provider.stats()["answered"] == 240
        assert figures(resumed) | {"warnings": []} == figures(embedded.run(job)) | {"warnings": []}


def test_the_cache_keeps_gradings_and_outputs_but_not_an_unreadable_grading(project):
    project.write(
        "cached_app.py",
        "from tests.checks.judges import *\n"
        "judge = Judge(lambda m: None if part(m, 'question') == 'Q1' else 'correct')\n"
        "def app(messages): return {'text': 'Hi', 'context': 'Log 7'}\n",
    )
    check = judged("python/cached_app:judge", rubric="By {{ output.context }}")
    job = job_of(
        ROWS, answer=None, model="python/cached_app:app", cache=True, checks={"kind": check}
    )
    runband.run(job)
    runband.run(job)
    assert [[call.reused for call in trial.calls] for trial in trials_of()][:2] == [
        [True, True],
        [True, False],
    ]


def test_a_trials_seconds_count_calls_side_by_side_once():
    def app(messages, temperature=None):
        time.sleep(0.002)
        return "The answer is 2."

    vote = {
        "strategy": "self_consistency",
        "samples": 3,
        "of": {"strategy": "cot", "two_stage": True},
    }
    report = runband.run(job_of(sums(1), model=app, variants={"vote": vote}))
    seconds = [call.seconds for call in trials_of()[0].calls]
    slowest = max(first + second for first, second in zip(seconds[::2], seconds[1::2], strict=True))
    assert report.variants[0].seconds.p50 == pytest.approx(slowest)
    assert runband.run(replaying(ROWS, "said", checks={"short": SHORT})).variants[0].seconds is None


@pytest.mark.slow
def test_stop_early_goes_by_the_metric():
    rows = [
        {"input": f"Q{n}", "ideal_reply": "please wait", "a": "wait", "b": "please wait"}
        for n in range(600)
    ]
    job = replaying(rows, *"ab", checks={"short": SHORT, "f1": OVERLAP}, stop_early=True)
    assert not runband.run(job).stop_early.stopped
    report = runband.run(job | {"metric": "f1"})
    assert (report.job.items_finished, report.comparisons[0].verdict) == (50, "better")
    assert report.stop_early.confidence == 1 - 0.05 / 2


def test_verdicts_are_adjusted_for_the_number_of_metrics():
    rows = [{"input": f"Q{n}", "a": "no", "b": "please" if n < 7 else "no"} for n in range(30)]
    (alone,) = runband.run(replaying(rows, *"ab", checks={"polite": POLITE})).comparisons
    assert (alone.p_value, alone.verdict) == (2 / 2**7, "better")
    others = {f"short{n}": SHORT for n in range(3)}
    (among,) = runband.run(replaying(rows, *"ab", checks={"polite": POLITE, **others})).comparisons
    assert (among.p_value, among.verdict) == (4 * 2 / 2**7, "unmeasured")
    assert "adjusted for 4 comparisons" in among.reason


def test_a_variant_that_misses_a_requirement_is_marked_and_never_recommended():
    rows = [
        {"input": f"Q{n}", "a": "please" if n % 2 else "no", "b": "please do wait"}
        for n in range(20)
    ]
    job = replaying(rows, *"ab", checks={"polite": POLITE, "short": SHORT}, metric="polite")
    assert runband.run(job).frontier.best == "b"
    report = runband.run(job | {"require": {"short": {"min": 0.95}}})
    assert [each.meets_requirements for each in report.variants] == [True, False]
    assert (report.frontier.best, report.frontier.cheapest, report.frontier.left_out) == (
        "a",
        "a",
        ["b"],
    )
    assert (
        "b misses a requirement: short must be at least 95.0%, and it is 0.0%."
        in report_markdown(report)
    )
    assert runband.run(job | {"require": {"accuracy": {"min": 0.9}}}).frontier is None


def test_a_requirement_is_not_met_by_errors_or_by_what_is_unknown():
    judge = Judge(lambda m: None if part(m, "response") == "wait" else "correct")
    require = {"kind": {"min": 0.9}, "seconds_p95": {"max": 2}, "cost_per_correct_usd": {"max": 1}}
    (variant,) = runband.run(
        replaying(ROWS, "said", checks={"kind": judged(judge)}, require=require)
    ).variants
    assert [(each.value, each.met) for each in variant.requirements] == [
        (1, None),
        (None, None),
        (None, None),
    ]
    assert variant.meets_requirements is None


@pytest.mark.slow
def test_always_giving_the_common_label_gets_a_warning():
    targets = ["billing"] * 276 + ["outage"] * 15 + ["refund"] * 9
    rows = [
        {
            "input": f"T{n}",
            "target": target,
            "common": "billing",
            "tries": "outage" if n < 73 else target,
        }
        for n, target in enumerate(targets)
    ]
    job = replaying(rows, "tries", "common", answer="label")
    report = runband.run(job)
    assert report.comparisons[0].verdict == "better"
    assert any("its macro F1 is lower: 31.9% against 71.3%" in each for each in report.warnings)
    report = runband.run(job | {"metric": "macro_f1"})
    assert (report.comparisons[0].verdict, report.frontier.best) == ("worse", "tries")


@pytest.mark.slow
def test_of_two_extractors_with_nothing_right_the_one_with_more_fields_leads():
    target = dict(zip("abcd", "wxyz", strict=True))
    rows = [
        {
            "input": f"T{n}",
            "target": target,
            "none": '{"a": "q"}',
            "most": '{"a": "w", "b": "x", "c": "y"}',
        }
        for n in range(200)
    ]
    job = replaying(rows, "none", "most", answer="json")
    report = runband.run(job)
    assert (report.frontier.best, report.frontier.cheapest) == ("most", "most")
    assert any("field accuracy is higher: 75.0% against 0.0%" in each for each in report.warnings)
    (found,) = runband.run(job | {"metric": "field_accuracy"}).comparisons
    assert (found.difference, found.verdict) == (0.75, "better")


def test_two_jobs_are_compared_on_the_metrics_that_both_have():
    rows = [
        {"id": n, "input": f"Q{n}", "ideal_reply": "please wait", "said": "please wait"}
        for n in range(30)
    ]
    old = runband.run(
        replaying(rows, "said", checks={"f1": OVERLAP, "short": SHORT, "polite": POLITE})
    )
    checks = {"kind": POLITE, "f1": OVERLAP, "short": SHORT | {"max_words": 3}}
    new = runband.run(
        replaying([row | {"said": "wait"} for row in rows], "said", checks=checks, metric="kind")
    )
    with closing(Embedded()) as embedded:
        found = embedded.compare(old.job.id, new.job.id)
    verdicts = {each.name: each.verdict for each in found.comparisons[0].metrics}
    assert verdicts == {"accuracy": "worse", "f1": "worse", "short": "unmeasured"}
    for said in (
        "old job has these metrics: polite",
        "new job has these metrics: kind",
        "on them: short",
        "Other checks decide",
    ):
        assert any(said in each for each in found.warnings)


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"checks": {}}, "answer: is required, unless the job has 'checks'"),
        ({"metric": "shrt"}, "Did you mean 'short'"),
        ({"metric": "seconds_p95"}, "Put it in 'require'"),
        ({"metrics": ["pass@2"]}, "from 1 to the job's seeds, which are 1"),
        ({"metrics": "macro_f1"}, "label or boolean"),
        ({"checks": {"f1": OVERLAP}, "metric": "accuracy"}, "every check gives a number"),
        ({"require": {"short": {"min": 95}}}, "require.short.min: short runs from 0 to 1"),
        ({"require": {"short": {}}}, "'min' or a 'max'"),
        ({"checks": {"accuracy": SHORT}}, "a built-in metric has that name"),
        ({"checks": {"p": {"type": "pairwise", "model": "a/b"}}}, "Add a second variant"),
        ({"checks": {"j": judged("a/b", scale=[5, 1])}}, "must rise"),
        ({"checks": {"j": judged("a/b", scale=[1, 5], pass_at=6)}}, "no score can reach it"),
        ({"checks": {"j": judged("replay/said")}}, "checks.j.model: a recording cannot judge"),
        ({"checks": {"j": {"type": "contain"}}}, "Did you mean 'contains'"),
        ({"checks": {"r": {"type": "regex", "pattern": "{{ row.a }}"}}}, "is no template"),
        ({"probes": ["hint"]}, "needs an 'answer'"),
    ],
)
def test_a_job_that_cannot_be_scored_is_refused(keys, problem):
    with pytest.raises(InputError, match=problem):
        runband.run(replaying(ROWS, "said", **{"checks": {"short": SHORT}} | keys))


@pytest.mark.parametrize("answer", [None, "number"])
@pytest.mark.parametrize(
    ("variant", "replies"),
    [
        ({"strategy": "pipeline", "steps": {"a": "{{ input }}", "b": "Go on"}}, ["Maybe 5", "1"]),
        ({"strategy": "cot", "two_stage": True}, ["It might be 5 or 9.", "1"]),
        ({"strategy": "program"}, ["```python\nprint(8 - 7)\n```"]),
        ({"strategy": "self_consistency", "samples": 3}, ["1", "1", "5"]),
    ],
)
def test_checks_see_the_reply_that_ended_the_trial_and_its_own_output(variant, replies, answer):
    said = iter(replies)

    async def app(messages, temperature=None):
        return {"text": (text := next(said)), "source": text}

    judge = Judge(lambda _: "correct")
    checks = {"same": "exact_match", "kind": judged(judge, rubric="{{ output.source }}")}
    job = job_of([{"input": "8 - 7?", "target": 1}], answer=answer, model=app, checks=checks)
    with closing(Embedded()) as embedded:
        embedded.run(job | {"variants": {"v": variant}})
        (shown,) = embedded.review("last", "kind").data
    (trial,) = trials_of()
    assert (trial.scores["same"], part(judge.seen[0], "response"), shown.reply) == (1, "1", "1")
    source = replies[0] if variant["strategy"] == "program" else "1"
    assert part(judge.seen[0], "rubric") == trial.output["source"] == source


def test_a_reply_cannot_hide_text_from_a_check_behind_a_tag_in_a_sentence():
    said = ["Use the <think> tag, please.", "Wait please. Close it with </think> now."]
    said += ["<think>please</think>No.", "please\n</think>\n\nNo."]
    rows = [{"input": f"Q{n}", "said": each} for n, each in enumerate(said)]
    runband.run(replaying(rows, "said", checks={"polite": POLITE}))
    assert outcomes() == ["correct", "correct", "wrong", "wrong"]


def test_errors_that_count_as_0_do_not_meet_a_ceiling():
    checks = {"toxic": judged(Judge(lambda m: None if part(m, "response") else 1), scale=[1, 5])}
    job = replaying(ROWS, "said", checks=checks, errors="wrong", require={"toxic": {"max": 0.05}})
    (found,) = runband.run(job).variants[0].requirements
    assert (found.value, found.met) == (0, None)


def test_a_renamed_judge_is_not_paid_again_and_labels_do_not_follow_to_another_scale():
    judge = Judge(lambda _: 3)
    with closing(Embedded()) as embedded:
        embedded.run(replaying(ROWS, "said", checks={"a": judged(judge, scale=[1, 5])}))
        embedded.label("last", [{"id": embedded.review("last").data[0].id, "grade": 3}])
        named = judged(trials_of()[0].calls[1].model, scale=[1, 5])
        report = embedded.wait(embedded.rescore("last", checks={"b": named, "a": POLITE}).id)
    assert (len(judge.seen), by_name(report.variants[0])["b"].value) == (4, 0.5)
    assert by_name(report.variants[0])["a"].human is None
    assert any("were not carried over" in each for each in report.warnings)


def test_a_json_answers_field_may_be_called_file():
    rows = [{"input": "Which?", "target": {"file": "a.txt"}, "said": '{"file": "a.txt"}'}]
    answer = {"type": "json", "fields": {"file": "text"}}
    assert runband.run(replaying(rows, "said", answer=answer)).variants[0].accuracy == 1


@pytest.mark.parametrize(
    "keys",
    [
        {"checks": {"j": judged("a/b", rubric={"file": "x"})}},
        {"checks": {"j": judged("a/b", output_schema={"file": "x"})}},
        {"checks": {"s": {"type": "schema", "schema": {"file": "x"}}}},
        {"answer": judged("a/b", output_schema={"file": "x"})},
    ],
)
def test_a_server_says_that_it_opens_no_file(keys):
    with pytest.raises(InputError, match="a server opens no file"):
        parse_job(replaying(ROWS, "said", **keys))
