"""`runband.run` with a Python function as a model."""

import asyncio
import copy
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial, wraps

import pytest

import runband
from runband.embedded import Embedded
from runband.errors import InputError
from tests.project import job_of, resume

ROWS = [{"question": f"What is {n} + {5 - n}?", "answer": "5"} for n in range(3)]
RAW = {"strategy": "raw"}


def right(messages):
    return "5"


def saying(text):
    def app(messages):
        return text

    return app


async def awaited(messages):
    return "5"


class Bot:
    def __init__(self, text="5"):
        self.text = text

    def answer(self, messages):
        return self.text

    async def __call__(self, messages):
        return self.text


def job(model, **changes):
    return job_of(ROWS, **{"model": model, "variants": {"now": RAW}, **changes})


def results(report):
    assert report.job.status == "succeeded", report.job.reason
    return [(variant.model, variant.accuracy) for variant in report.variants]


def run_script(project, source, name="script.py"):
    command = [sys.executable, project.write(name, f"import runband\n{source}")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_each_kind_of_callable_answers_under_a_name_of_its_own(project):
    bot, here = Bot(), f"python/{__name__}"
    models = [
        (right, f"{here}:right", 1),
        (awaited, f"{here}:awaited", 1),
        (wraps(right)(lambda messages: "6"), f"{here}:right#1", 0),
        (partial(right), f"{here}:right#2", 1),
        (lambda messages: "5", f"{here}:lambda#1", 1),
        (lambda messages: "6", f"{here}:lambda#2", 0),
        (saying("5"), f"{here}:app#1", 1),
        (saying("6"), f"{here}:app#2", 0),
        (bot, f"{here}:Bot#1", 1),
        (bot.answer, f"{here}:Bot.answer#1", 1),
        (Bot("6").answer, f"{here}:Bot.answer#2", 0),
        (bot.answer, f"{here}:Bot.answer#1", 1),
    ]
    variants = {f"v{n}": RAW | {"model": model[0]} for n, model in enumerate(models)}
    for _ in range(2):
        assert results(runband.run(job(None, variants=variants))) == [m[1:] for m in models]


def test_it_may_be_nested_swept_and_a_judge(project):
    asked = []

    def judge(messages):
        asked.append(messages)
        return "Yes"

    one, other = saying("5"), saying("6")
    vote = {"strategy": "self_consistency", "samples": 2, "temperature": None, "of": RAW}
    variants = {
        "params": vote | {"of": RAW | {"model": one}},
        "model": RAW | {"sweep": (one, other)},
        "dotted": vote | {"sweep": {"of.model": [other, one]}},
        "steps": {"strategy": "pipeline", "steps": {"dataset": RAW | {"model": other}}},
    }
    report = runband.run(job(None, variants=variants))
    assert [accuracy for _, accuracy in results(report)] == [1, 1, 0, 0, 1, 0]
    runband.run(job(other, answer={"type": "judge", "model": judge}))
    assert len(asked) >= len(ROWS)


def test_logs_and_a_function_share_a_rubric_that_a_function_judges(project):
    def judge(messages):
        return "Grade: pass" if "Source: the manual" in messages[-1]["content"] else "Grade: fail"

    def app(source):
        return lambda messages: {"text": "5", "context": source}

    models = {"logs": "replay/log", "good": app("the manual"), "bad": app("a rumour")}
    grounded = {"type": "judge", "model": judge, "rubric": "Source: {{ output.context }}"}
    report = runband.run(
        {
            "dataset": {"items": [row | {"log": app("the manual")([])} for row in ROWS]},
            "seeds": 1,
            "variants": {name: RAW | {"model": model} for name, model in models.items()},
            "checks": {"params": grounded},  # a check's name, though elsewhere that key holds data
        }
    )
    assert [accuracy for _, accuracy in results(report)] == [1, 1, 0]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"dataset": {"items": [{**ROWS[0], "model": right}]}}, r"items\[0\].model: .*function"),
        ({"params": {"inner": {"model": right}}}, "params.inner.model: .*not function"),
        ({"variants": {"a": RAW | {"sweep": {"params.x.model": [right]}}}}, "not function"),
        ({"system": right}, "system: .*not function"),
        ({"variants": {"a": RAW | {"model": lambda: "5"}}}, "variants.a.model: .*messages alone"),
        ({"variants": {"a": RAW | {"sweep": [right, right]}}}, "has a value twice"),
        ({"top_p": 0.5}, "a parameter named top_p"),
    ],
)
def test_what_cannot_work_is_refused_by_its_key(project, changes, words):
    with pytest.raises(InputError, match=words):
        runband.run(job(right, **changes))


def test_a_job_that_holds_itself_is_still_refused(project):
    looped = job(right)
    looped["variants"] = dict.fromkeys("abcdefghij", looped)
    with pytest.raises(InputError, match="nested more than"):
        runband.run(looped)


def test_the_mapping_is_unchanged_and_the_function_is_not_kept(project):
    given = job(saying("5"), variants={"a": RAW | {"sweep": [saying("5"), saying("6")]}})
    before, path, function = copy.deepcopy(given), list(sys.path), weakref.ref(given["model"])
    report = runband.run(given)
    assert given == before and sys.path == path
    del given, before
    assert function() is None and len(results(report)) == 2


@pytest.mark.slow
def test_the_cache_serves_only_a_function_that_its_name_imports(project):
    assert [runband.run(job(saying(n), cache=True)).variants[0].accuracy for n in "56"] == [1, 0]
    with closing(Embedded()) as embedded:
        for model, reused in [(right, False), (right, True), (partial(right), False)]:
            report = embedded.run(job(model, cache=True))
            calls = [call for trial in embedded.trials(report.job.id) for call in trial.calls]
            assert [call.reused for call in calls] == [reused] * len(ROWS)


def test_two_threads_run_functions_of_one_name_at_once(project):
    meeting = threading.Barrier(2)

    def accuracy(text):
        def app(messages):
            meeting.wait(30)
            return text

        return results(runband.run(job(app, dataset={"items": ROWS[:1]})))

    with ThreadPoolExecutor() as threads:
        found = list(threads.map(accuracy, "56"))
    assert found == [[(f"python/{__name__}:app#1", share)] for share in (1, 0)]


async def test_it_runs_while_an_event_loop_does(project):
    async def app(messages):
        return await asyncio.sleep(0, "5")

    assert runband.run(job(app)).variants[0].accuracy == 1


def test_a_plan_calls_nothing(project):
    calls = []
    with closing(Embedded()) as embedded:
        assert embedded.plan(job(lambda messages: calls.append(messages))).calls == len(ROWS)
    assert not calls


def test_resume_says_why_it_cannot_reach_a_closure(project):
    def unfinished(messages):
        raise NotImplementedError

    assert runband.run(job(unfinished)).job.status == "paused"
    with pytest.raises(InputError, match=r"unfinished#1 was given to runband\.run .* Run that"):
        resume()


def test_a_service_and_a_schedule_refuse_it(project):
    words = "job: model: a Python function can be called only in this process"
    with runband.Client("http://127.0.0.1:1") as client, pytest.raises(InputError, match=words):
        client.document(job(right))  # which sends nothing for a job with no files
    with closing(Embedded()) as embedded, pytest.raises(InputError, match=words):
        embedded.put_schedule("nightly", {"job": job(right), "cron": "0 0 * * *"})


def test_a_fleet_refuses_it(project, monkeypatch, postgres_url, redis_url):
    monkeypatch.setenv("RUNBAND_DATABASE_URL", postgres_url)
    monkeypatch.setenv("RUNBAND_REDIS_URL", redis_url)
    project.runband("migrate")
    with pytest.raises(InputError, match=r"only in this process.* a fleet's workers"):
        runband.run(job(right))


@pytest.mark.slow
def test_another_process_resumes_an_importable_function(project):
    app = "def answer(messages):\n    {}\n"
    project.write("team_app.py", app.format("raise NotImplementedError"))
    source = f"report = runband.run({job(None)} | {{'model': answer}})\nprint(report.job.status)"
    assert run_script(project, f"from team_app import answer\n{source}") == "paused"
    project.write("team_app.py", app.format("return '5'"))
    (variant,) = project.json("resume", "last", process=True)["variants"]
    assert (variant["model"], variant["accuracy"]) == ("python/team_app:answer", 1)


RUN_ANSWER = f"""
(variant,) = runband.run({job(None, cache=True)} | {{"model": answer}}).variants
print(variant.model, variant.accuracy)
"""


@pytest.mark.slow
def test_a_script_gets_no_reply_of_an_earlier_script(project):
    said = [run_script(project, f"def answer(m): return '{n}'{RUN_ANSWER}") for n in "56"]
    assert said == ["python/__main__:answer#1 1.0", "python/__main__:answer#1 0.0"]


@pytest.mark.slow
def test_modules_of_one_name_in_other_folders_are_kept_apart(project):
    def run(folder, text):
        project.write(f"{folder}/team_app.py", f"def answer(m): return '{text}'")
        return run_script(project, f"from team_app import answer{RUN_ANSWER}", f"{folder}/run.py")

    assert run("a", 5) == "python/team_app:answer 1.0"
    assert run("b", 6) == "python/team_app:answer 0.0"
    assert run(".", 5) == "python/team_app:answer 1.0"
    assert run("b", 6) == "python/team_app:answer#1 0.0"  # that name now imports ./team_app.py
