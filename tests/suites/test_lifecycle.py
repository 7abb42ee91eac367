"""A suite is submitted, listed, stopped, resumed and removed as one job."""

import signal
import time
from contextlib import closing

import pytest
from sqlalchemy import func, select, update

import runband
from runband.embedded import Embedded
from runband.errors import ConflictError, InputError, NotFoundError
from runband.jobs.retention import DAY, apply_retention
from runband.jobs.service import parse_job
from runband.store import tables
from tests.project import eventually, resume
from tests.suites.sums import suite_figures, suite_of


def replayed(**changes):
    def rows(name, right):
        return [{"input": f"{name}{n}", "target": "1", "reply": int(n < right)} for n in range(4)]

    return {
        "name": "pair",
        "answer": "number",
        "seeds": 1,
        "variants": {"raw": {"strategy": "raw", "model": "replay/reply"}},
        "tasks": {
            "a": {"dataset": {"items": rows("a", 4)}, "weight": 3},
            "b": {"dataset": {"items": rows("b", 2)}},
        },
        **changes,
    }


@pytest.fixture(params=["sqlite", "postgres"])
def here(request, project, monkeypatch):
    if request.param == "postgres":
        monkeypatch.setenv("RUNBAND_DATABASE_URL", request.getfixturevalue("postgres_url"))
    with closing(Embedded()) as embedded:
        yield embedded


def stored(here, table):
    with here.database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_a_suite_is_one_job_that_names_its_tasks(here):
    report = here.run(replayed(tags=["x"]))
    assert (report.job.status, report.variants[0].accuracy) == ("succeeded", 0.875)
    (suite,) = here.jobs().data
    assert suite == here.job("last") == here.jobs(tag="x", status="succeeded").data[0]
    assert (suite.id, suite.items, suite.progress.done) == (report.job.id, 8, 8)
    assert [(t.name, t.job_id) for t in suite.tasks] == [(t.name, t.job_id) for t in report.tasks]
    task = here.job(suite.tasks[1].job_id)
    assert (task.suite, task.task, task.finished_at <= suite.finished_at) == (suite.id, "b", True)
    assert [trial.outcome for trial in here.trials(task.id)].count("correct") == 2
    assert f"task 'b' of suite {suite.id}" in here.report(task.id).warnings[-1]
    assert [*here.service.summaries([suite.id])[suite.id].tasks] == ["a", "b"]

    for operation in (here.chains, here.review, here.rows, lambda job: [*here.trials(job)]):
        with pytest.raises(ConflictError, match=rf"{task.id} \(b\)"):
            operation(suite.id)
    with pytest.raises(ConflictError, match=task.id):
        here.rescore(suite.id, "text")
    for operation in (here.cancel, here.resume, here.delete):
        with pytest.raises(ConflictError, match=f"of suite {suite.id}"):
            operation(task.id)
    with pytest.raises(ConflictError, match=f"of suite {suite.id}"):
        here.set_budget(task.id, {"calls": 5})
    assert here.report(here.resume(suite.id).id) == report

    here.delete(suite.id)
    assert stored(here, tables.jobs) == stored(here, tables.calls) == 0
    with pytest.raises(NotFoundError):
        here.job(task.id)


def test_a_bad_task_leaves_nothing_behind(here):
    suite = replayed()
    suite["tasks"]["b"]["dataset"]["target"] = "label"
    with pytest.raises(InputError, match=r"^job: tasks\.b") as raised:
        here.service.submit(parse_job(suite), idempotency=("key", suite))
    assert raised.value.field.startswith("tasks.b.dataset")
    assert stored(here, tables.jobs) == stored(here, tables.items) == 0

    def submit(document):
        return here.service.submit(parse_job(document), idempotency=("key", document)).id

    assert submit(replayed()) == submit(replayed())
    with pytest.raises(InputError, match="another body"):
        submit(replayed(tasks=dict(reversed(replayed()["tasks"].items()))))
    assert stored(here, tables.jobs) == 3


def test_cancelling_stops_every_task_and_resuming_goes_on(here):
    suite = here.cancel(here.submit(replayed()).id)
    assert {suite.status, *(task.status for task in suite.tasks)} == {"cancelled"}
    assert here.report(suite.id).variants[0].accuracy is None
    assert here.wait(here.resume(suite.id).id).variants[0].accuracy == 0.875


@pytest.mark.slow
def test_a_failed_task_fails_the_suite_once_the_others_have_ended(here):
    broken = {"b0", "b1", "b2", "b3"}

    def model(messages):
        if messages[-1]["content"] in broken:
            raise ValueError("no")
        return "1"

    report = here.run(replayed(variants={"raw": {"strategy": "raw", "model": model}}, retries=0))
    assert (report.job.status, report.job.reason_code) == ("failed", "all_errors")
    assert report.job.reason.startswith("Task 'b': Every trial ended in an error.")
    assert [task.status for task in here.job("last").tasks] == ["succeeded", "failed"]
    for errors in (1, 0):
        broken = {"b0"} if errors else set()
        report = here.wait(here.resume("last").id)
        assert (report.job.status, report.variants[0].outcomes.error) == ("succeeded", errors)


def test_a_suite_that_lacks_only_its_report_gets_it_on_resume(here):
    report = here.run(replayed())
    with here.database.writing() as connection:
        connection.execute(update(tables.jobs).filter_by(id=report.job.id).values(status="failed"))
    assert suite_figures(here.wait(here.resume("last").id)) == suite_figures(report)


def test_retention_purges_a_suite_as_a_whole(here):
    report = here.run(replayed())
    jobs, long_ago = update(tables.jobs), time.time() - 31 * DAY
    for aged, replies in ((jobs.filter_by(task="a"), 8), (jobs.filter_by(suite=None), 0)):
        with here.database.writing() as connection:
            connection.execute(aged.values(finished_at=long_ago))
        apply_retention(here.database, 30)
        assert stored(here, tables.calls) == replies
    assert here.report("last") == report
    assert here.job(report.tasks[1].job_id).purged
    with pytest.raises(ConflictError, match="retention_days"):
        here.resume("last")


def test_a_tasks_labels_reach_the_suites_report(here):
    check = {"type": "judge", "model": lambda messages: "Verdict: PASS", "rubric": "Is it good?"}
    task = here.run(replayed(checks={"good": check})).tasks[1].job_id
    before = here.report("last")
    shown = here.review(task, "good").data
    here.label(task, [{"id": each.id, "score": 0} for each in shown], "good")
    after = here.report("last")
    assert after.tasks[1].variants == here.report(task).variants != before.tasks[1].variants


def test_a_plan_adds_its_tasks_up(project, lab):
    provider = lab(prices={"acc-70": {"input": 1, "output": 4}}, rpm=6000)
    project.write("suite.yaml", suite_of(30, 90, budget={"calls": 100}))
    plan = project.json("plan", "suite.yaml")
    assert [(t["name"], t["calls"]) for t in plan["tasks"]] == [("t0", 30), ("t1", 90)]
    assert (plan["calls"], plan["variants"][0]["calls"], plan["seconds_at_quota"]) == (
        120,
        120,
        1.2,
    )
    assert plan["warnings"] == ["The job may pause at its budget (calls: 100)."]
    assert plan["detectable_difference"] < plan["tasks"][0]["detectable_difference"]
    assert provider.stats()["requests"] == 0
    shown = project.runband("plan", "suite.yaml", "--sample", 5).stdout
    assert "2 tasks, 120 items" in shown
    assert "It will likely cost about" in shown
    assert provider.stats()["answered"] == 10
    assert "one dataset" in project.runband("optimize", "suite.yaml", status=2).stderr


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_a_suite_that_was_stopped_resumes_to_the_same_report(project, lab, sent):
    provider, suite = lab("--hold-after", 40, concurrency=4), suite_of(40, 40, 40)
    with project.start("run", project.write("suite.yaml", suite)) as command:
        provider.wait_until_holding(4)
        eventually(lambda: project.json("jobs")[0]["progress"]["done"] == 40)
        command.send_signal(sent)
        provider.trickle_until(lambda: command.poll() is not None)
    provider.release()
    (job,) = project.json("jobs")
    code = "interrupted" if sent == signal.SIGINT else "orphaned"
    assert (job["status"], job["reason_code"]) == ("paused", code)
    assert {task["status"] for task in job["tasks"]} <= {"paused", "succeeded"}
    report = resume()
    assert provider.stats()["answered"] == 120 + (4 if sent == signal.SIGKILL else 0)
    assert suite_figures(report) == suite_figures(runband.run(suite))
